#include "passes/mask_text.h"

#include <algorithm>

#include "ir/print_signature.h"
#include "passes/facts.h"
#include "tile/core/concat.h"
#include "tile/core/scalar.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int max_spelt_depth = 5;
constexpr size_t max_spelt_tests = 8;

/// Sema calls the first index of the tile `m` "m_start".
constexpr std::string_view start_suffix = "_start";

struct Infix {
  OpKind kind;
  std::string_view spelling;
  int binding;  ///< A higher one binds tighter.
};

constexpr int tightest = 9;
constexpr Infix infixes[] = {
    {OpKind::Mul, "*", 8},  {OpKind::Div, "/", 8},  {OpKind::Mod, "%", 8}, {OpKind::Add, "+", 7}, {OpKind::Sub, "-", 7},
    {OpKind::Shl, "<<", 6}, {OpKind::Shr, ">>", 6}, {OpKind::And, "&", 5}, {OpKind::Xor, "^", 4}, {OpKind::Or, "|", 3},
    {OpKind::Eq, "==", 2},  {OpKind::Ne, "!=", 2},  {OpKind::Lt, "<", 2},  {OpKind::Le, "<=", 2},
};

class Speller {
 public:
  explicit Speller(const ir::Kernel& kernel) : kernel_(kernel) {}

  /// In parentheses if it binds looser than `binding`. A test is spelt out even if it has a name.
  std::string spell(ValueId value, int binding, int depth) const {
    const Op& op = kernel_.def(value);
    const std::string& name = kernel_[value].name;
    if (op.kind == OpKind::Const) return Scalar{kernel_.dtype(value), op.attrs.bits}.to_string();
    if (!name.empty() && (depth > 0 || !ir::is_comparison(op.kind)))
      return name.ends_with(start_suffix) && !is_result_of(kernel_, value, OpKind::Arg) ? tile_of(name) + ".start"
                                                                                        : name;
    if (depth > max_spelt_depth) return "...";
    const auto list = [&](std::span<const ValueId> values) {
      return join(values, ", ", [&](ValueId each) { return spell(each, 0, depth + 1); });
    };
    const std::vector<Param>& params = kernel_.signature.params;
    switch (op.kind) {
      case OpKind::Iota: return positions(value, binding, depth);
      case OpKind::Dim: return kernel_.signature.dims[op.attrs.param];
      case OpKind::Arg: return params[op.attrs.param].name;
      case OpKind::ProgramId: return concat("program_id(", op.attrs.axis, ")");
      case OpKind::Given: return concat("given(", params[op.attrs.param].name, ")");
      case OpKind::Extent: return ir::print_expr(params[op.attrs.param].shape[op.attrs.axis], kernel_.signature);
      case OpKind::Load: return concat(params[op.attrs.param].name, "[", list(op.indices()), "]");
      case OpKind::Not: return (is_bool(value) ? "!" : "~") + spell(op.operands[0], tightest, depth + 1);
      case OpKind::Reduce:
        return op.attrs.reduction == ir::Reduction::Any ? concat("any(", list(op.operands), ")") : "...";
      case OpKind::Within:
      case OpKind::Cast:
      case OpKind::Read:
      case OpKind::Broadcast:
      case OpKind::Reshape:
      case OpKind::Permute:
      case OpKind::Convert: return spell(op.operands[0], binding, depth + (op.kind == OpKind::Cast ? 1 : 0));
      default: break;
    }
    for (Infix infix : infixes) {
      if (infix.kind != op.kind) continue;
      if (is_bool(value) && op.kind == OpKind::And) infix = {op.kind, "&&", 1};
      if (is_bool(value) && op.kind == OpKind::Or) infix = {op.kind, "||", 0};
      return enclosed(concat(spell(op.operands[0], infix.binding, depth + 1), " ", infix.spelling, " ",
                             spell(op.operands[1], infix.binding + 1, depth + 1)),
                      infix.binding < binding);
    }
    return op.op_class() == ir::OpClass::Elementwise ? concat(info(op.kind).name, "(", list(op.operands), ")") : "...";
  }

 private:
  static std::string tile_of(const std::string& start) { return start.substr(0, start.size() - start_suffix.size()); }
  static std::string enclosed(const std::string& text, bool needed) { return needed ? "(" + text + ")" : text; }
  bool is_bool(ValueId value) const { return kernel_.dtype(value) == DType::Bool; }

  /// `m.start - 1 + arange(64)` is `m - 1`.
  std::string positions(ValueId iota, int binding, int depth) const {
    const ValueId start = kernel_.def(iota).operands[0];
    const Op& op = kernel_.def(start);
    const bool is_shifted = op.kind == OpKind::Add || op.kind == OpKind::Sub;
    if (kernel_[start].name.ends_with(start_suffix)) return tile_of(kernel_[start].name);
    std::string text = concat("arange(", ir::lane_count(kernel_.shape(iota)), ")");
    if (op.kind == OpKind::Const && op.attrs.bits == 0) return text;
    if (is_shifted && kernel_[op.operands[0]].name.ends_with(start_suffix)) {
      text = concat(tile_of(kernel_[op.operands[0]].name), op.kind == OpKind::Add ? " + " : " - ",
                    spell(op.operands[1], 8, depth + 1));
    } else {
      text = concat(spell(start, 7, depth + 1), " + ", text);
    }
    return enclosed(text, binding > 7);
  }

  const ir::Kernel& kernel_;
};

}  // namespace

std::string mask_text(const ir::Kernel& kernel, const std::vector<ir::ValueId>& tests) {
  std::vector<std::string> parts;
  for (const ValueId test : tests) {
    const std::string part = parts.size() < max_spelt_tests ? Speller(kernel).spell(test, 1, 0) : "...";
    if (std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(part);
  }
  return join(parts, " && ");
}

}  // namespace tile::passes
