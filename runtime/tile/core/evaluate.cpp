// Evaluates expressions over a launch's arguments.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tile/core/bind.h"

namespace tile {
namespace {

Number whole(int64_t value) { return {false, value, 0}; }
Number real(double value) { return {true, 0, value}; }
int64_t wrap(uint64_t value) { return static_cast<int64_t>(value); }

/// Block sizes and alignments are, and they are most of what a launch divides by.
bool is_power_of_two(int64_t value) { return value > 0 && (value & (value - 1)) == 0; }

int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return wrap(0 - static_cast<uint64_t>(a));
  if (is_power_of_two(b)) return a >> __builtin_ctzll(b);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t floor_mod(int64_t a, int64_t b) {
  if (is_power_of_two(b)) return a & (b - 1);
  return b == 0 ? 0
                : wrap(static_cast<uint64_t>(a) - static_cast<uint64_t>(floor_div(a, b)) * static_cast<uint64_t>(b));
}

int64_t next_pow2(int64_t value) {
  if (value <= 1) return 1;
  return wrap(uint64_t{1} << (64 - __builtin_clzll(static_cast<uint64_t>(value) - 1)));
}

template <class T>
bool compare(ExprOp op, T a, T b) {
  switch (op) {
    case ExprOp::Eq: return a == b;
    case ExprOp::Ne: return a != b;
    case ExprOp::Lt: return a < b;
    case ExprOp::Le: return a <= b;
    case ExprOp::Gt: return a > b;
    case ExprOp::Ge: return a >= b;
    case ExprOp::And: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
  }
}

[[gnu::always_inline]] inline int64_t integer_binary(ExprOp op, int64_t a, int64_t b) {
  const auto ua = static_cast<uint64_t>(a);
  const auto ub = static_cast<uint64_t>(b);
  switch (op) {
    case ExprOp::Add: return wrap(ua + ub);
    case ExprOp::Sub: return wrap(ua - ub);
    case ExprOp::Mul: return wrap(ua * ub);
    case ExprOp::Div: return floor_div(a, b);
    case ExprOp::Mod: return floor_mod(a, b);
    case ExprOp::CeilDiv: return floor_div(a, b) + (floor_mod(a, b) != 0);
    case ExprOp::Min: return std::min(a, b);
    case ExprOp::Max: return std::max(a, b);
    case ExprOp::Shl: return ub < 64 ? wrap(ua << ub) : 0;
    case ExprOp::Shr: return a >> std::min<uint64_t>(ub, 63);
    case ExprOp::BitAnd: return a & b;
    case ExprOp::BitOr: return a | b;
    case ExprOp::BitXor: return a ^ b;
    case ExprOp::Eq: return a == b;  // The commonest two are kept out of a second switch.
    case ExprOp::Le: return a <= b;
    default: return compare(op, a, b);
  }
}

Number float_binary(ExprOp op, double a, double b) {
  switch (op) {
    case ExprOp::Add: return real(a + b);
    case ExprOp::Sub: return real(a - b);
    case ExprOp::Mul: return real(a * b);
    case ExprOp::Div: return real(a / b);
    case ExprOp::Mod: return real(a - std::floor(a / b) * b);
    case ExprOp::CeilDiv: return real(std::ceil(a / b));
    case ExprOp::Min: return real(std::isnan(b) ? b : std::min(a, b));
    case ExprOp::Max: return real(std::isnan(b) ? b : std::max(a, b));
    default: return whole(compare(op, a, b));
  }
}

Number unary(const Expr::Node& node, Number x) {
  switch (node.op) {
    case ExprOp::Neg: return x.is_float ? real(-x.real) : whole(integer_binary(ExprOp::Sub, 0, x.integer));
    case ExprOp::Not: return whole(!x.is_true());
    case ExprOp::BitNot: return whole(~x.integer);
    case ExprOp::Abs: return x.to_double() < 0 ? unary({ExprOp::Neg}, x) : x;
    case ExprOp::NextPow2: return whole(next_pow2(x.integer));
    default: return Number::of(x.to_scalar(static_cast<DType>(node.value)));
  }
}

/// Gives false for a leaf that may be a float, and for anything that is not a leaf.
[[gnu::always_inline]] inline bool integer_leaf(const Expr::Node& node, const BoundArguments& bound, int64_t& value) {
  const auto index = static_cast<size_t>(node.value);
  if (node.op == ExprOp::Dim) {
    value = bound.dim(index);
  } else if (node.op == ExprOp::Stride) {
    value = bound[index].shape[node.axis] <= 1 ? 0 : bound[index].strides[node.axis];
  } else if (node.op == ExprOp::Address) {
    value = reinterpret_cast<intptr_t>(bound[index].data);
  } else if (node.op == ExprOp::Int) {
    value = node.value;
  } else if (node.op == ExprOp::Given) {
    value = bound[index].given();
  } else if (node.op == ExprOp::Multiprocessors) {
    value = bound.multiprocessors();
  } else {
    return false;
  }
  return true;
}

Number leaf(const Expr::Node& node, const BoundArguments& bound) {
  if (int64_t value = 0; integer_leaf(node, bound, value)) return whole(value);
  return Number::of(node.op == ExprOp::Scalar ? bound[node.value].scalar()
                                              : Scalar{DType::F64, static_cast<uint64_t>(node.value)});
}

/// Nearly all that a launch evaluates is a leaf with constants applied to it in turn, as in `address(a) % 16 == 0`.
/// That needs no stack and no floats. Gives false for any other form.
[[gnu::always_inline]] inline bool evaluate_chain(const Expr& expr, const BoundArguments& bound, int64_t& value) {
  const Expr::Node* node = expr.nodes().data();
  const Expr::Node* const end = node + expr.nodes().size();
  if (!integer_leaf(*node++, bound, value)) return false;
  for (; node != end; node += 2) {
    if (node[0].op != ExprOp::Int || operand_count(node[1].op) != 2) return false;  // A constant is never last here.
    value = integer_binary(node[1].op, value, node[0].value);
  }
  return true;
}

}  // namespace

int operand_count(ExprOp op) {
  if (op < ExprOp::Neg) return 0;
  if (op < ExprOp::Add) return 1;
  return op < ExprOp::Where ? 2 : 3;
}

Number Number::of(Scalar scalar) {
  return tile::is_float(scalar.dtype) ? tile::real(scalar.to_double()) : whole(scalar.to_int());
}

Scalar Number::to_scalar(DType dtype) const {
  return is_float ? Scalar::from_double(dtype, real) : Scalar::from_int(dtype, integer);
}

Number BoundArguments::value(const Expr& expr) const {
  SmallArray<Number, 128> stack(expr.nodes().size());
  Number* top = stack.data();  // One past the newest value.
  for (const Expr::Node& node : expr.nodes()) {
    const int count = operand_count(node.op);
    Number* x = top - count;
    if (count == 0) {
      x[0] = leaf(node, *this);
    } else if (count == 1) {
      x[0] = unary(node, x[0]);
    } else if (count == 3) {
      x[0] = x[0].is_true() ? x[1] : x[2];
    } else if (x[0].is_float || x[1].is_float) {
      x[0] = float_binary(node.op, x[0].to_double(), x[1].to_double());
    } else {
      x[0].integer = integer_binary(node.op, x[0].integer, x[1].integer);
    }
    top = x + 1;
  }
  return stack[0];
}

int64_t BoundArguments::integer(const Expr& expr) const {
  if (int64_t quick = 0; evaluate_chain(expr, *this, quick)) return quick;
  const Number result = value(expr);
  return result.is_float ? result.to_scalar(DType::I64).to_int() : result.integer;
}

bool BoundArguments::holds(const Expr& condition) const {
  int64_t quick = 0;
  return evaluate_chain(condition, *this, quick) ? quick != 0 : value(condition).is_true();
}

}  // namespace tile
