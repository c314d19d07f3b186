#include "passes/expand.h"

#include "layout/fragments.h"
#include "passes/rewriter.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

/// The type that holds every value of a storage type, and that tensor cores multiply. Their sums of 8-bit floats
/// keep 13 bits, which is too few for a precise kernel.
DType product_type(const ir::Type& left, const Target& target, bool precise) {
  const DType dtype = left.dtype;
  // Of Hopper's tensor cores, only the warpgroups' take 8-bit floats, and none take 4-bit integers.
  const bool takes_floats =
      target.has_warpgroups() ? left.shape[left.rank() - 2] >= layout::warpgroup_rows : target.sm == 89;
  if (!is_storage(dtype) ||
      (left.shape.back() >= 32 && (is_float(dtype) ? takes_floats && !precise : !target.has_warpgroups())))
    return dtype;
  return is_float(dtype) ? DType::F16 : is_signed(dtype) ? DType::I8 : DType::U8;
}

class Expander : public Rewriter {
 public:
  Expander(const ir::Kernel& kernel, const PassContext& context)
      : Rewriter(kernel, context), debug_(context.debug), target_(context.target) {}

 private:
  void rewrite(const Op& op) override {
    Values operands = operands_of(op);
    const bool finds_position =
        op.attrs.reduction == ir::Reduction::ArgMax || op.attrs.reduction == ir::Reduction::ArgMin;
    if (op.kind == OpKind::Arange || op.kind == OpKind::Tile) {
      replace(op.result(), indices(op, operands));
    } else if (op.kind == OpKind::Reduce && finds_position) {
      replace(op.result(), best_position(op, operands[0]));
    } else if (op.is_access() && old_.signature.params[op.attrs.param].dtype == DType::Bool) {
      access_bytes(op, operands);
    } else if (op.kind == OpKind::Dot) {
      const DType dtype = product_type(new_.type(operands[0]), target_, old_.precise);
      for (ValueId& operand : operands) operand = out_.cast(operand, dtype);
      copy(op, operands);
    } else if (op.kind != OpKind::Assert || debug_) {
      copy(op, operands);
    }
  }

  ValueId indices(const Op& op, const Values& operands) {
    const ir::Shape& shape = old_.shape(op.result());
    if (op.kind == OpKind::Arange) return out_.broadcast(out_.iota(shape, 0), shape);
    const ValueId line = out_.iota(shape, 0, operands[0]);
    return out_.broadcast(out_.apply(OpKind::Only, {line, out_.apply(OpKind::Lt, {line, operands[1]})}), shape);
  }

  void access_bytes(const Op& op, Values operands) {
    for (size_t k = 1; k < op.first_index(); ++k) operands[k] = out_.cast(operands[k], DType::U8);
    std::vector<ir::Type> types;
    if (!op.results.empty()) types.push_back({DType::U8, old_.shape(op.result())});
    const Values results = out_.append(op.kind, operands, types, op.attrs);
    if (!results.empty()) replace(op.result(), out_.cast(results[0], DType::Bool));
  }

  /// Reduces (value, position) pairs. Ties go to the lower position, so the order of combining is free.
  ValueId best_position(const Op& op, ValueId block) {
    const ir::Shape shape = new_.shape(block);
    ValueId position = out_.integer(0);
    for (const int64_t axis : op.attrs.axes) {
      const ValueId scaled = out_.apply(OpKind::Mul, {position, out_.integer(shape[axis])});
      position = out_.apply(OpKind::Add, {scaled, out_.iota(shape, static_cast<int>(axis))});
    }
    position = out_.broadcast(out_.cast(position, DType::I32), shape);

    const ir::Type value_type{new_.dtype(block), {}};
    const ir::Type position_type{DType::I32, {}};
    const Values parts = out_.open({value_type, position_type, value_type, position_type});
    const auto beats = [&](ValueId a, ValueId b) {
      const ValueId better =
          out_.apply(OpKind::Lt, op.attrs.reduction == ir::Reduction::ArgMax ? Values{b, a} : Values{a, b});
      if (!is_float(value_type.dtype)) return better;
      const ValueId only_nan =
          out_.apply(OpKind::And, {out_.apply(OpKind::Ne, {a, a}), out_.apply(OpKind::Eq, {b, b})});
      return out_.apply(OpKind::Or, {better, only_nan});
    };
    const ValueId wins_tie = out_.apply(OpKind::And, {out_.apply(OpKind::Not, {beats(parts[0], parts[2])}),
                                                      out_.apply(OpKind::Lt, {parts[3], parts[1]})});
    const ValueId second = out_.apply(OpKind::Or, {beats(parts[2], parts[0]), wins_tie});
    out_.append(OpKind::Yield, {out_.apply(OpKind::Where, {second, parts[2], parts[0]}),
                                out_.apply(OpKind::Where, {second, parts[3], parts[1]})});
    const ir::Region combine = out_.close();

    const ir::Shape& reduced = old_.shape(op.result());
    const Values best =
        out_.append(OpKind::Reduce, {block, position}, {{value_type.dtype, reduced}, {DType::I32, reduced}},
                    {.axes = op.attrs.axes, .reduction = ir::Reduction::Custom, .commutative = true}, {combine});
    return out_.cast(best[1], DType::I64);
  }

  bool debug_;
  Target target_;
};

}  // namespace

void expand(ir::Kernel& kernel, PassContext& context) { kernel = Expander(kernel, context).run(); }

}  // namespace tile::passes
