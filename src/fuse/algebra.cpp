#include "fuse/algebra.h"

#include <algorithm>
#include <tuple>

#include "tile/core/bind.h"

namespace tile::fuse {
namespace {

/// A product with more terms than this is not multiplied out.
constexpr size_t max_terms = 64;

bool is_argument(const Expr::Node& node) { return node.op >= ExprOp::Dim && node.op <= ExprOp::Given; }

/// Calls `leaf` for each leaf in turn, and stops after `count` nodes. Gives the expressions that are then complete.
std::vector<Expr> rebuild(const Expr& expr, size_t count, const std::function<Expr(const Expr::Node&)>& leaf) {
  std::vector<Expr> stack;
  for (size_t at = 0; at < count; ++at) {
    const Expr::Node& node = expr.nodes()[at];
    const auto first = stack.end() - operand_count(node.op);
    Expr value = first == stack.end() ? leaf(node) : Expr::apply(node.op, {first, stack.end()}, node.value);
    stack.erase(first, stack.end());
    stack.push_back(std::move(value));
  }
  return stack;
}

Expr as_it_is(const Expr::Node& node) { return Expr::leaf(node.op, node.value, node.axis); }

bool precedes(const Expr& a, const Expr& b) {
  const auto less = [](const Expr::Node& x, const Expr::Node& y) {
    return std::tie(x.op, x.axis, x.value) < std::tie(y.op, y.axis, y.value);
  };
  return std::lexicographical_compare(a.nodes().begin(), a.nodes().end(), b.nodes().begin(), b.nodes().end(), less);
}

bool is_natural(const Expr& expr) {
  return std::all_of(expr.nodes().begin(), expr.nodes().end(), [](const Expr::Node& node) {
    constexpr ExprOp keep_sign[] = {ExprOp::Dim, ExprOp::Add, ExprOp::Mul, ExprOp::Div, ExprOp::CeilDiv};
    return node.op == ExprOp::Int ? node.value >= 0 : std::count(std::begin(keep_sign), std::end(keep_sign), node.op);
  });
}

}  // namespace

/// A sum of products of atoms, which are the expressions that are neither. Coefficients wrap, as the values do.
class Algebra::Polynomial {
 public:
  explicit Polynomial(const Expr& atom) {
    const std::optional<int64_t> number = constant_of(atom);
    add(number ? Product{} : Product{atom}, number.value_or(1));
  }

  size_t size() const { return terms_.size(); }

  Polynomial plus(const Polynomial& other, int64_t sign) const {
    Polynomial sum = *this;
    for (const auto& [product, factor] : other.terms_) sum.add(product, factor * sign);
    return sum;
  }

  Polynomial times(const Polynomial& other) const {
    Polynomial result(0);
    for (const auto& [left, a] : terms_) {
      for (const auto& [right, b] : other.terms_) {
        Product product;
        std::merge(left.begin(), left.end(), right.begin(), right.end(), std::back_inserter(product), precedes);
        result.add(product, a * b);
      }
    }
    return result;
  }

  bool is_never_negative() const {
    return std::all_of(terms_.begin(), terms_.end(), [](const auto& term) {
      return static_cast<int64_t>(term.second) > 0 && std::all_of(term.first.begin(), term.first.end(), is_natural);
    });
  }

  Expr spelt() const {
    std::optional<Expr> sum;
    for (const auto& [product, factor] : terms_) {
      Expr term = factor == 1 && !product.empty() ? product[0] : Expr(static_cast<int64_t>(factor));
      for (size_t k = factor == 1 ? 1 : 0; k < product.size(); ++k) term = Expr::apply(ExprOp::Mul, {term, product[k]});
      sum = sum ? Expr::apply(ExprOp::Add, {term, *sum}) : term;
    }
    return sum.value_or(0);
  }

 private:
  using Product = std::vector<Expr>;  ///< Sorted.

  struct Order {
    bool operator()(const Product& a, const Product& b) const {
      return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), precedes);
    }
  };

  void add(const Product& product, uint64_t factor) {
    if ((terms_[product] += factor) == 0) terms_.erase(product);
  }

  std::map<Product, uint64_t, Order> terms_;
};

Expr substitute(const Expr& expr, const std::function<Expr(const Expr::Node&)>& leaf) {
  const auto replace = [&](const Expr::Node& node) { return is_argument(node) ? leaf(node) : as_it_is(node); };
  return rebuild(expr, expr.nodes().size(), replace).back();
}

std::vector<Expr> parts_of(const Expr& expr) { return rebuild(expr, expr.nodes().size() - 1, as_it_is); }

std::optional<int64_t> constant_of(const Expr& expr) {
  if (std::any_of(expr.nodes().begin(), expr.nodes().end(), is_argument)) return std::nullopt;
  const Signature none;
  return BoundArguments(none, {}).integer(expr);
}

void Algebra::assume(const Expr& condition) {
  const std::vector<Expr> parts = parts_of(condition);
  if (root_of(condition) == ExprOp::And) {
    for (const Expr& part : parts) assume(part);
  }
  if (root_of(condition) != ExprOp::Eq) return;
  if (root_of(parts[0]) == ExprOp::Mod && constant_of(parts[1]) == 0) {
    const std::vector<Expr> division = parts_of(parts[0]);
    if (const std::optional<int64_t> factor = constant_of(division[1])) factors_.emplace_back(division[0], *factor);
  } else if (!define(with_known_dims(parts[0]), with_known_dims(parts[1]))) {
    define(with_known_dims(parts[1]), with_known_dims(parts[0]));
  }
}

bool Algebra::define(const Expr& dim, const Expr& value) {
  if (lone_dim(dim) < 0 || std::count(value.nodes().begin(), value.nodes().end(), dim.nodes()[0]) != 0) return false;
  dims_.emplace(lone_dim(dim), value);
  for (auto& [other, known] : dims_) known = with_known_dims(known);
  return true;
}

Expr Algebra::with_known_dims(const Expr& expr) const {
  return substitute(expr, [this](const Expr::Node& node) {
    return node.op == ExprOp::Dim && dims_.contains(node.value) ? dims_.at(node.value) : as_it_is(node);
  });
}

Algebra::Polynomial Algebra::expand(const Expr& expr) const {
  const ExprOp root = root_of(expr);
  std::vector<Expr> parts = parts_of(expr);
  if (root == ExprOp::Add || root == ExprOp::Sub)
    return expand(parts[0]).plus(expand(parts[1]), root == ExprOp::Add ? 1 : -1);
  if (root == ExprOp::Mul) {
    const Polynomial left = expand(parts[0]);
    const Polynomial right = expand(parts[1]);
    return left.size() * right.size() <= max_terms ? left.times(right) : Polynomial(expr);
  }
  if (root != ExprOp::Div && root != ExprOp::CeilDiv) return Polynomial(expr);
  for (Expr& part : parts) part = expand(part).spelt();
  const int64_t divisor = constant_of(parts[1]).value_or(0);
  const bool is_exact =
      divisor > 0 && std::any_of(factors_.begin(), factors_.end(), [&](const auto& known) {
        return known.second > 0 && known.second % divisor == 0 && same(with_known_dims(known.first), parts[0]);
      });
  return Polynomial(divisor == 1 ? parts[0] : Expr::apply(is_exact ? ExprOp::Div : root, parts));
}

Expr Algebra::normal(const Expr& expr) const {
  if (expr.nodes().size() == 1 && dims_.empty()) return expr;
  return expand(with_known_dims(expr)).spelt();
}

bool Algebra::at_most(const Expr& a, const Expr& b) const {
  return expand(with_known_dims(b)).plus(expand(with_known_dims(a)), -1).is_never_negative();
}

}  // namespace tile::fuse
