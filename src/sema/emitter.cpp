#include "sema/emitter.h"

#include "sema/language_limits.h"

namespace tile::sema {

Block Emitter::emit(ir::OpKind kind, std::vector<ir::ValueId> operands, DType dtype, Extents shape,
                    ir::Attributes attrs) {
  check_shape(shape);
  const ir::Op& op = kernel[append(kind, std::move(operands), std::move(attrs), {}, {{dtype, sizes(shape)}})];
  var_guard.propagate(op);
  return {op.result(), dtype, std::move(shape)};
}

ir::OpId Emitter::append(ir::OpKind kind, std::vector<ir::ValueId> operands, ir::Attributes attrs,
                         std::vector<ir::Region> regions, const std::vector<ir::Type>& results) {
  if (kernel.ops.size() >= max_operations) {
    report(Diag::TooManyOperations, max_operations);
    throw Abort{};
  }
  builder.location = {at, statement.file ? statement : at};
  return builder.append(kind, std::move(operands), results, std::move(attrs), std::move(regions));
}

Block Emitter::constant(Scalar scalar) { return emit(ir::OpKind::Const, {}, scalar.dtype, {}, {.bits = scalar.bits}); }

void Emitter::check_shape(const Extents& shape) {
  if (shape.size() > max_axes) fail(Diag::TooManyAxes, "block", max_axes, shape.size());
  int64_t lanes = 1;
  for (const Extent& extent : shape) {
    if (extent.size > max_lanes / lanes) fail(Diag::TooManyLanes, shape, max_lanes);
    lanes *= extent.size;
  }
}

void Emitter::name(const Block& block, std::string_view name) {
  if (kernel[block.id].name.empty()) kernel[block.id].name = name;
}

Dimension* Emitter::dimension(const Value& value) {
  const auto* block = value.as<Block>();
  if (block == nullptr || !kernel[block->id].def) return nullptr;  // The parameter of an open region has no op yet.
  const ir::Op& op = kernel.def(block->id);
  return op.kind == ir::OpKind::Dim ? &dimensions[op.attrs.param] : nullptr;
}

}  // namespace tile::sema
