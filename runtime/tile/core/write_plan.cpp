// Spells plans as the table that plan_text.h describes.
#include <algorithm>
#include <charconv>

#include "tile/core/concat.h"
#include "tile/core/float_formats.h"
#include "tile/core/plan_notation.h"
#include "tile/core/plan_text.h"

namespace tile::plan {
namespace {

constexpr int atom = 10;  // The precedence of what never needs parentheses.

std::string quote(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= ' ' && byte <= '~' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : concat("\\", digits.substr(byte / 16, 1), digits.substr(byte % 16, 1));
  }
  return quoted + '"';
}

std::string float_text(int64_t bits) {
  char text[32];
  return {text, std::to_chars(text, text + sizeof text, same_bits<double>(bits)).ptr};
}

/// Spells what mentions an instance's dimensions and parameters, and one variant's temps.
class Scope {
 public:
  explicit Scope(const Signature& signature, const std::vector<Param>& temps = {}) {
    for (const Param& param : signature.params) params.push_back(unique(param.name));
    for (const std::string& dim : signature.dims) dims.push_back(unique(dim));
    for (const Param& temp : temps) params.push_back(unique(temp.name));
  }

  std::string text(const Expr& expr) const {
    std::vector<Piece> stack;
    for (const Expr::Node& node : expr.nodes()) {
      const auto first = stack.end() - operand_count(node.op);
      Piece piece = spell(node, {first, stack.end()});
      stack.erase(first, stack.end());
      stack.push_back(std::move(piece));
    }
    return stack.back().text;
  }

  std::string list(const std::vector<Expr>& exprs) const {
    return concat("[", join(exprs, ", ", [this](const Expr& expr) { return text(expr); }), "]");
  }

  std::string declaration(const Param& param, size_t index) const {
    std::string line = concat(params[index], " ", param_kinds[static_cast<int>(param.kind)], " ", name_of(param.dtype));
    if (param.kind == ParamKind::Tensor) line += " " + list(param.shape);
    for (const auto& [word, flag] : param_flags) line += param.*flag ? concat(" ", word) : "";
    return line;
  }

  std::string requirements(std::string_view indent, const std::vector<Requirement>& all) const {
    return join(all, "", [&](const Requirement& each) {
      return concat(indent, "require ", text(each.condition), " ", quote(each.text), "\n");
    });
  }

  std::vector<std::string> params;
  std::vector<std::string> dims;

 private:
  struct Piece {
    std::string text;
    int precedence = atom;

    std::string within(int least) const { return precedence >= least ? text : concat("(", text, ")"); }
  };

  std::string unique(std::string name) const {
    const auto has = [&name](const auto& names) { return std::find(names.begin(), names.end(), name) != names.end(); };
    while (has(params) || has(dims)) name += name_suffix;
    return name;
  }

  Piece spell(const Expr::Node& node, const std::vector<Piece>& operands) const {
    const auto index = static_cast<size_t>(node.value);
    if (node.op == ExprOp::Int) return {concat(node.value)};
    if (node.op == ExprOp::Dim) return {dims[index]};
    if (node.op == ExprOp::Scalar) return {params[index]};
    const Operator& row = *std::find_if(std::begin(operators), std::end(operators),
                                        [&node](const Operator& each) { return each.op == node.op; });
    if (row.precedence > 0) {
      return {
          concat(operands[0].within(row.precedence), " ", row.spelling, " ", operands[1].within(row.precedence + 1)),
          row.precedence};
    }
    std::string inside = join(operands, ", ", [](const Piece& piece) { return piece.text; });
    if (operands.empty() && node.op != ExprOp::Multiprocessors)
      inside = node.op == ExprOp::Float ? float_text(node.value) : params[index];
    if (node.op == ExprOp::Stride) inside += concat(", ", node.axis);
    if (node.op == ExprOp::Convert) inside += concat(", ", name_of(static_cast<DType>(node.value)));
    return {concat(row.spelling, "(", inside, ")")};
  }
};

std::string map_text(const TensorMapSpec& map, const Scope& scope) {
  const auto axis_text = [&scope](const TensorMapSpec::Axis& axis) {
    return concat(scope.text(axis.extent), " by ", scope.text(axis.stride), " box ", axis.box);
  };
  return concat(" element ", map.element_bytes, " swizzle ", map.swizzle_bytes, " [", join(map.axes, ", ", axis_text),
                "]");
}

std::string step_text(const KernelStep& step, const Scope& scope, const Plan& plan) {
  const auto argument_text = [&scope](const KernelArg& arg) {
    const std::string_view kind = kernel_arg_kinds[static_cast<int>(arg.kind)];
    if (arg.kind == KernelArg::Kind::FirstProgram) return std::string(kind);
    if (arg.kind == KernelArg::Kind::TensorMap)
      return concat(kind, "(", scope.params[arg.param], map_text(arg.map, scope), ")");
    const bool is_param = arg.kind == KernelArg::Kind::Pointer || arg.kind == KernelArg::Kind::Scalar;
    return concat(kind, "(", is_param ? scope.params[arg.param] : scope.text(arg.value), ")");
  };
  const KernelCall& call = step.call;
  return concat("    launch ", plan.kernels[step.kernel], " threads ", call.threads, " shared ", call.shared_bytes,
                call.resident > 0 ? concat(" resident ", call.resident) : "", call.in_even_rounds ? " even" : "",
                call.starts_early ? " early" : "", " grid ", scope.list(call.grid), "\n      with [",
                join(call.args, ", ", argument_text), "]\n");
}

std::string step_text(const CallStep& step, const Scope& scope, const Plan& plan) {
  const auto argument_text = [&scope](const CallArgument& arg) {
    if (arg.scalar) return concat("scalar(", scope.text(*arg.scalar), ")");
    if (arg.param < 0) return std::string("none");
    if (arg.starts.empty()) return concat("all(", scope.params[arg.param], ")");
    return concat("slice(", scope.params[arg.param], ", ", scope.list(arg.starts), ", ", scope.list(arg.extents), ")");
  };
  return concat("    call ", plan.instances[step.instance].signature.name, " instance ", step.instance, " if ",
                scope.text(step.condition), "\n      with [", join(step.arguments, ", ", argument_text), "]\n");
}

std::string variant_text(const Variant& variant, const Signature& signature, const Plan& plan) {
  const Scope scope(signature, variant.temps);
  std::string text = concat(
      "  variant ", quote(variant.candidate), variant.size_class == 0 ? "" : concat(" class ", variant.size_class),
      variant.general ? " general" : "", variant.remedy.empty() ? "" : " for " + quote(variant.remedy),
      variant.is_unfused ? " unfused" : "", variant.split_depth ? " splits " + scope.text(*variant.split_depth) : "",
      "\n", scope.requirements("    ", variant.requirements));
  for (const Expr& guard : variant.guards) text += concat("    guard ", scope.text(guard), "\n");
  size_t index = signature.params.size();
  for (const Param& temp : variant.temps) text += concat("    temp ", scope.declaration(temp, index++), "\n");
  for (const Step& step : variant.steps) {
    text += std::visit([&](const auto& each) { return step_text(each, scope, plan); }, step);
  }
  return text;
}

std::string instance_text(const Instance& instance, const Plan& plan) {
  const Signature& signature = instance.signature;
  const Scope scope(signature);
  std::string text = concat("\ninstance ", signature.name, " ", quote(instance.label), "\n");
  // The names come first, since an extent may mention a later parameter.
  text += concat("  names [", join(scope.params, ", "), "] dims [", join(scope.dims, ", "), "]\n");
  for (size_t index = 0; index < signature.params.size(); ++index) {
    text += concat("  param ", scope.declaration(signature.params[index], index), "\n");
  }
  for (const auto& [a, b] : signature.aliases) text += concat("  alias ", scope.params[a], " ", scope.params[b], "\n");
  if (!signature.key.empty()) text += concat("  key ", scope.list(signature.key), "\n");
  for (const Choice& choice : instance.choices) text += concat("  choice ", quote(choice.text), "\n");
  text += scope.requirements("  ", signature.requirements);
  if (!instance.hash.empty()) text += concat("  hash ", quote(instance.hash), "\n");
  for (const Winner& winner : instance.winners) {
    text += concat("  winner ", quote(winner.candidate), " ", quote(winner.gpu), " ", quote(winner.key), " class ",
                   winner.size_class, winner.general ? " general\n" : "\n");
  }
  for (const Variant& variant : instance.variants) text += variant_text(variant, signature, plan);
  return text;
}

}  // namespace

std::string to_text(const Expr& expr, const Signature& signature) { return Scope(signature).text(expr); }

std::string to_text(const std::vector<Plan>& plans) {
  std::string text = concat("tile-plan ", format_version, "\n");
  for (const Plan& plan : plans) {
    text += concat("\nplan sm_", plan.sm, "\n");
    for (const std::string& kernel : plan.kernels) text += concat("kernel ", kernel, "\n");
    for (const Instance& instance : plan.instances) text += instance_text(instance, plan);
    text += "\n";
    for (const Entry& entry : plan.entries) {
      text += concat("entry ", entry.name, " selectors [", join(entry.selectors, ", "), "] instances [",
                     join(entry.instances, ", "), "]\n");
    }
  }
  return text;
}

}  // namespace tile::plan
