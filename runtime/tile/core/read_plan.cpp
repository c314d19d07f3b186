// Reads the table that plan_text.h describes.
#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "tile/core/concat.h"
#include "tile/core/float_formats.h"
#include "tile/core/plan_notation.h"
#include "tile/core/plan_text.h"
#include "tile/core/read_number.h"

namespace tile::plan {
namespace {

/// Never leaves `from_text`.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A token is a quoted string, one of `()[],`, or whatever else lies between spaces.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { advance(); }

  std::string_view peek() const { return next_; }

  std::string_view take() {
    const std::string_view token = next_;
    if (token.empty()) throw Malformed("it ends early");
    advance();
    return token;
  }

  bool accept(std::string_view token) { return next_ == token && !take().empty(); }

  void expect(std::string_view token) {
    if (!accept(token)) throw Malformed(concat("`", next_, "` stands where `", token, "` should"));
  }

  template <class T>
  static T to_number(std::string_view token) {
    T value = 0;
    if (!read_number(token, value)) throw Malformed(concat("`", token, "` is not a number"));
    return value;
  }

  int integer_after(std::string_view word) {
    expect(word);
    return to_number<int>(take());
  }

  std::string quoted() {
    const std::string_view token = take();
    std::string text;
    for (size_t at = 1; at + 1 < token.size(); ++at) {
      int byte = static_cast<unsigned char>(token[at]);
      if (byte == '\\' && at + 3 < token.size())
        at = std::from_chars(&token[at + 1], &token[at + 3], byte, 16).ptr - token.data() - 1;
      text += static_cast<char>(byte);
    }
    return text;
  }

  /// Reads `[a, b]`.
  template <class Read>
  auto list(const Read& read) {
    std::vector<decltype(read())> items;
    expect("[");
    while (!accept("]")) {
      if (!items.empty()) expect(",");
      items.push_back(read());
    }
    return items;
  }

  std::vector<std::string> words_after(std::string_view word) {
    expect(word);
    return list([this] { return std::string(take()); });
  }

  /// Takes a word, and gives its place in `words`.
  template <class Words>
  int one_of(const Words& words) {
    const std::string_view word = take();
    const auto found = std::find(std::begin(words), std::end(words), word);
    if (found == std::end(words)) throw Malformed(concat("`", word, "` is unknown"));
    return static_cast<int>(found - std::begin(words));
  }

  /// Whether the token after the next one is `(`.
  bool is_call() const { return !rest_.empty() && rest_.front() == '('; }

 private:
  void advance() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \r\n"), rest_.size()));
    const bool is_string = !rest_.empty() && rest_.front() == '"';
    const size_t size = is_string ? rest_.find('"', 1) + 1 : rest_.find_first_of(" \r\n()[],");
    next_ = rest_.substr(0, std::max<size_t>(size, 1));
    rest_.remove_prefix(next_.size());
  }

  std::string_view rest_;
  std::string_view next_;
};

std::string without_suffix(const std::string& name) { return name.substr(0, name.find(name_suffix)); }

const Operator* find_operator(std::string_view spelling) {
  const auto* row = std::find_if(std::begin(operators), std::end(operators),
                                 [spelling](const Operator& each) { return each.spelling == spelling; });
  return row == std::end(operators) ? nullptr : row;
}

class InstanceReader {
 public:
  InstanceReader(Tokens& tokens, const Plan& plan) : in_(tokens), plan_(plan) {}

  Instance instance() {
    Instance result;
    Signature& signature = result.signature;
    signature.name = in_.take();
    result.label = in_.quoted();
    params_ = in_.words_after("names");
    dims_ = in_.words_after("dims");
    for (const std::string& dim : dims_) signature.dims.push_back(without_suffix(dim));
    while (in_.accept("param")) signature.params.push_back(declaration(params_[in_.one_of(params_)]));
    if (signature.params.size() != params_.size()) throw Malformed("a parameter is missing");
    while (in_.accept("alias")) {
      const int first = in_.one_of(params_);
      signature.aliases.emplace_back(first, in_.one_of(params_));
    }
    if (in_.accept("key")) signature.key = exprs();
    while (in_.accept("choice")) result.choices.push_back(Choice::parse(in_.quoted()));
    signature.requirements = requirements();
    if (in_.accept("hash")) result.hash = in_.quoted();
    while (in_.accept("winner")) {
      result.winners.push_back(
          {in_.quoted(), in_.quoted(), in_.quoted(), in_.integer_after("class"), in_.accept("general")});
    }
    while (in_.accept("variant")) {
      result.variants.push_back(variant());
      params_.resize(signature.params.size());
    }
    return result;
  }

 private:
  DType dtype() {
    if (const std::optional<DType> type = parse_dtype(in_.take())) return *type;
    throw Malformed("a type is unknown");
  }

  Param declaration(const std::string& name) {
    Param param{without_suffix(name), static_cast<ParamKind>(in_.one_of(param_kinds)), dtype()};
    if (param.kind == ParamKind::Tensor) param.shape = exprs();
    for (const auto& [word, flag] : param_flags) param.*flag = in_.accept(word);
    return param;
  }

  std::vector<Requirement> requirements() {
    std::vector<Requirement> all;
    while (in_.accept("require")) all.push_back({expr(), in_.quoted()});
    return all;
  }

  Variant variant() {
    Variant result{in_.quoted(), in_.peek() == "class" ? in_.integer_after("class") : 0, in_.accept("general")};
    if (in_.accept("for")) result.remedy = in_.quoted();
    result.is_unfused = in_.accept("unfused");
    if (in_.accept("splits")) result.split_depth = expr();
    result.requirements = requirements();
    while (in_.accept("guard")) result.guards.push_back(expr());
    while (in_.accept("temp")) result.temps.push_back(declaration(params_.emplace_back(in_.take())));
    while (true) {
      if (in_.accept("launch")) {
        result.steps.emplace_back(kernel_step());
      } else if (in_.accept("call")) {
        result.steps.emplace_back(call_step());
      } else {
        return result;
      }
    }
  }

  KernelStep kernel_step() {
    KernelStep step{in_.one_of(plan_.kernels)};
    step.call.threads = in_.integer_after("threads");
    step.call.shared_bytes = in_.integer_after("shared");
    if (in_.peek() == "resident") step.call.resident = in_.integer_after("resident");
    step.call.in_even_rounds = in_.accept("even");
    step.call.starts_early = in_.accept("early");
    in_.expect("grid");
    step.call.grid = exprs();
    in_.expect("with");
    step.call.args = in_.list([this] { return kernel_arg(); });
    return step;
  }

  KernelArg kernel_arg() {
    KernelArg arg{static_cast<KernelArg::Kind>(in_.one_of(kernel_arg_kinds))};
    if (arg.kind == KernelArg::Kind::FirstProgram) return arg;
    in_.expect("(");
    if (arg.kind == KernelArg::Kind::Pointer || arg.kind == KernelArg::Kind::Scalar) {
      arg.param = in_.one_of(params_);
    } else if (arg.kind == KernelArg::Kind::TensorMap) {
      arg.param = in_.one_of(params_);
      arg.map = {in_.integer_after("element"), in_.integer_after("swizzle"), in_.list([this] { return map_axis(); })};
    } else {
      arg.value = expr();
    }
    in_.expect(")");
    return arg;
  }

  TensorMapSpec::Axis map_axis() {
    Expr extent = expr();
    in_.expect("by");
    return {std::move(extent), expr(), in_.integer_after("box")};
  }

  CallStep call_step() {
    in_.take();  // The callee's name is there for people.
    CallStep step{in_.integer_after("instance")};
    if (static_cast<size_t>(step.instance) >= plan_.instances.size()) throw Malformed("a callee follows its caller");
    in_.expect("if");
    step.condition = expr();
    in_.expect("with");
    step.arguments = in_.list([this] { return call_argument(); });
    return step;
  }

  CallArgument call_argument() {
    CallArgument arg;
    const std::string_view kind = in_.take();
    if (kind == "none") return arg;
    in_.expect("(");
    if (kind == "scalar") {
      arg.scalar = expr();
    } else {
      arg.param = in_.one_of(params_);
      if (in_.accept(",")) arg.starts = exprs();
      if (in_.accept(",")) arg.extents = exprs();
    }
    in_.expect(")");
    return arg;
  }

  std::vector<Expr> exprs() {
    return in_.list([this] { return expr(); });
  }

  Expr expr(int least_precedence = 1) {
    Expr left = operand();
    for (const Operator* row = nullptr;
         (row = find_operator(in_.peek())) != nullptr && row->precedence >= least_precedence;) {
      in_.take();
      left = Expr::apply(row->op, {left, expr(row->precedence + 1)});
    }
    return left;
  }

  Expr operand() {
    const std::string_view token = in_.peek();
    if (token == "(" || in_.is_call()) {
      const Operator* row = token == "(" ? nullptr : find_operator(in_.take());
      if (row == nullptr && token != "(") throw Malformed(concat("`", token, "` is unknown"));
      in_.expect("(");
      Expr inside = row == nullptr ? expr() : call_arguments(row->op);
      in_.expect(")");
      return inside;
    }
    if (token.find_first_of("-0123456789") == 0) return Tokens::to_number<int64_t>(in_.take());
    if (std::find(dims_.begin(), dims_.end(), token) != dims_.end()) return Expr::leaf(ExprOp::Dim, in_.one_of(dims_));
    return Expr::leaf(ExprOp::Scalar, in_.one_of(params_));
  }

  Expr call_arguments(ExprOp op) {
    if (op == ExprOp::Float) return Expr::leaf(op, same_bits<int64_t>(Tokens::to_number<double>(in_.take())));
    if (op == ExprOp::Multiprocessors) return Expr::leaf(op, 0);
    if (operand_count(op) == 0) {
      const int param = in_.one_of(params_);
      return Expr::leaf(op, param, op == ExprOp::Stride ? in_.integer_after(",") : 0);
    }
    std::vector<Expr> operands{expr()};
    while (static_cast<int>(operands.size()) < operand_count(op)) {
      in_.expect(",");
      operands.push_back(expr());
    }
    return Expr::apply(op, operands, in_.accept(",") ? static_cast<int64_t>(dtype()) : 0);
  }

  Tokens& in_;
  const Plan& plan_;
  std::vector<std::string> params_;  // Then the current variant's temps.
  std::vector<std::string> dims_;
};

Plan read_plan(Tokens& in) {
  const std::string_view arch = in.take();
  Plan plan{Tokens::to_number<int>(arch.substr(arch.find('_') + 1))};
  while (in.accept("kernel")) plan.kernels.emplace_back(in.take());
  while (in.accept("instance")) plan.instances.push_back(InstanceReader(in, plan).instance());
  while (in.accept("entry")) {
    Entry& entry = plan.entries.emplace_back(Entry{std::string(in.take()), in.words_after("selectors")});
    in.expect("instances");
    entry.instances = in.list([&] {
      const auto index = Tokens::to_number<size_t>(in.take());
      if (index >= plan.instances.size()) throw Malformed("an instance is missing");
      return static_cast<int>(index);
    });
  }
  return plan;
}

}  // namespace

Status from_text(std::string_view text, std::vector<Plan>& plans) {
  try {
    Tokens in(text);
    if (const int version = in.integer_after("tile-plan"); version > format_version) {
      throw Malformed(concat("its format is ", version, ", and this runtime reads up to ", format_version));
    }
    while (!in.peek().empty()) {
      in.expect("plan");
      plans.push_back(read_plan(in));
    }
    return {};
  } catch (const Malformed& problem) {
    return {Status::Code::Failed, concat("the launch plan cannot be read: ", problem.what(),
                                         "; compile the .tile file again with the tilec that came with this runtime")};
  }
}

}  // namespace tile::plan
