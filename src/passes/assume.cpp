#include "passes/assume.h"

#include <algorithm>
#include <utility>

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

/// Whether a large operand makes the result large or an index test trivial. A seed that goes through `%` or `^` does
/// not.
bool passes_size_on(OpKind kind) {
  static constexpr OpKind kinds[] = {OpKind::Add,  OpKind::Sub,   OpKind::Mul,     OpKind::Neg,       OpKind::CeilDiv,
                                     OpKind::Div,  OpKind::Lt,    OpKind::Le,      OpKind::Minimum,   OpKind::Maximum,
                                     OpKind::Cast, OpKind::Where, OpKind::Reshape, OpKind::Broadcast, OpKind::Only,
                                     OpKind::Tile, OpKind::Var,   OpKind::Read,    OpKind::Within};
  return std::find(std::begin(kinds), std::end(kinds), kind) != std::end(kinds);
}

std::vector<int> index_arguments(const ir::Kernel& kernel) {
  std::vector<ValueId> pending;
  IdMap<ValueId, std::vector<ValueId>> assigned;
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) {
    if (op.is_access()) pending.insert(pending.end(), op.indices().begin(), op.indices().end());
    if (op.is_access()) pending.push_back(op.mask());
    if (op.kind == OpKind::For) pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    if (op.kind == OpKind::Assign) assigned[op.operands[0]].push_back(op.operands[1]);
  });
  std::vector<int> params;
  IdMap<ValueId, bool> seen;
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (std::exchange(seen[value], true) || is_float(kernel.dtype(value))) continue;
    const Op& op = kernel.def(value);
    if (op.kind == OpKind::Arg && bit_width(kernel.dtype(value)) >= 32 && kernel.dtype(value) != DType::U64) {
      params.push_back(op.attrs.param);
    }
    if (passes_size_on(op.kind)) pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    pending.insert(pending.end(), assigned[value].begin(), assigned[value].end());
  }
  std::sort(params.begin(), params.end());
  params.erase(std::unique(params.begin(), params.end()), params.end());
  return params;
}

/// The argument that an offset's position along `axis` is multiplied by, or -1.
int stride_argument(const ir::Kernel& kernel, const Facts& facts, ValueId offset, int axis) {
  while (varies_along(kernel, offset, axis)) {
    const Op& op = kernel.def(offset);
    if (op.kind != OpKind::Add && op.kind != OpKind::Mul) break;
    const bool left_varies = varies_along(kernel, op.operands[0], axis);
    if (left_varies == varies_along(kernel, op.operands[1], axis)) break;
    offset = op.operands[left_varies ? 0 : 1];
    if (op.kind == OpKind::Add) continue;
    ValueId factor = op.operands[left_varies ? 1 : 0];
    if (is_result_of(kernel, factor, OpKind::Cast)) factor = kernel.def(factor).operands[0];
    const bool is_stride = is_result_of(kernel, factor, OpKind::Arg) && is_integer(kernel.dtype(factor));
    return is_stride && facts.slope(offset, axis, true) == 1 ? kernel.def(factor).attrs.param : -1;
  }
  return -1;
}

}  // namespace

Expr program_count(const ir::Kernel& kernel) {
  Expr programs = kernel.grid.empty() ? 1 : kernel.grid[0];
  for (size_t axis = 1; axis < kernel.grid.size(); ++axis)
    programs = Expr::apply(ExprOp::Mul, {programs, kernel.grid[axis]});
  return programs;
}

void assume_narrow_indices(const ir::Kernel& kernel, PassContext& context) {
  context.assumptions.narrow = true;
  context.assumptions.narrow_args = index_arguments(kernel);
  for (size_t dim = 0; dim < kernel.signature.dims.size(); ++dim) {
    context.require_narrow(Expr::leaf(ExprOp::Dim, static_cast<int64_t>(dim)), false);
  }
  for (const Param& param : kernel.signature.params) {
    for (const Expr& extent : param.shape) {
      if (extent.nodes().size() > 1 || extent.nodes()[0].op == ExprOp::Scalar) context.require_narrow(extent, false);
    }
  }
  for (const int param : context.assumptions.narrow_args)
    context.require_narrow(Expr::leaf(ExprOp::Scalar, param), true);
  if (!kernel.grid.empty()) context.require_narrow(program_count(kernel), false);
}

void assume_unit_strides(ir::Kernel& kernel, PassContext& context) {
  if (!context.assumptions.narrow) return;
  const Facts facts(kernel, context.assumptions);
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) {
    if (!op.is_access() || kernel.signature.params[op.attrs.param].kind != ParamKind::Pointer) return;
    const ValueId offset = op.indices()[0];
    const int rank = kernel.type(offset).rank();
    if (rank < 2 || !varies_along(kernel, offset, rank - 2)) return;
    for (int axis = 0; axis < rank; ++axis) {
      if (facts.slope(offset, axis, true) == 1) return;
    }
    const int param = stride_argument(kernel, facts, offset, rank - 1);
    if (param < 0) return;
    context.assumptions.unit_args.push_back(param);
    context.require(Expr::apply(ExprOp::Eq, {Expr::leaf(ExprOp::Scalar, param), 1}));
  });
}

}  // namespace tile::passes
