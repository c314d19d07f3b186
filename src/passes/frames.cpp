#include "passes/frames.h"

namespace tile::passes {

using ir::OpKind;

ir::Shape frame_shape(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.op_class() == ir::OpClass::Control) return {};
  const bool shrinks = op.kind == OpKind::Reduce || op.kind == OpKind::Histogram;
  return op.results.empty() || shrinks ? kernel.operand_shape(op) : kernel.shape(op.result());
}

std::optional<layout::LinearMap> operand_map(const ir::Kernel& kernel, const ir::Op& op, size_t operand) {
  const ir::Shape frame = frame_shape(kernel, op);
  if ((op.kind == OpKind::Dot && operand < 2) || (op.kind == OpKind::Take && operand == 0)) return std::nullopt;
  if (op.kind == OpKind::Reshape) return layout::projection(frame, frame);
  if (op.kind != OpKind::Permute) return layout::projection(frame, kernel.shape(op.operands[operand]));
  std::vector<int64_t> inverse(frame.size());
  for (size_t axis = 0; axis < frame.size(); ++axis) inverse[op.attrs.axes[axis]] = static_cast<int64_t>(axis);
  return layout::axis_map(frame, kernel.shape(op.operands[0]), inverse);
}

std::optional<layout::LinearMap> result_map(const ir::Kernel& kernel, const ir::Op& op) {
  if (op.results.empty() || op.kind == OpKind::Histogram) return std::nullopt;
  return layout::projection(frame_shape(kernel, op), kernel.shape(op.result()));
}

}  // namespace tile::passes
