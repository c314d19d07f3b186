#include "sema/shapes.h"

#include "sema/convert.h"

namespace tile::sema {
namespace {

using ir::OpKind;

Extent merge(const Extent& a, const Extent& b) {
  Extent result = a.is_unit() ? b : a;
  result.tile = a.tile != 0 ? a.tile : b.tile;
  const int missed = a.missed_tile != 0 ? a.missed_tile : b.missed_tile;
  result.missed_tile = missed == a.tile || missed == b.tile ? 0 : missed;
  return result;
}

}  // namespace

Extents combine(Emitter& e, const Extents& a, const Extents& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  if (a.size() != b.size()) e.fail(Diag::RanksDiffer, a, b);
  Extents result;
  result.reserve(a.size());
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis] && !a[axis].is_unit() && !b[axis].is_unit()) e.fail(Diag::ExtentsDiffer, a, b, axis);
    result.push_back(merge(a[axis], b[axis]));
  }
  return result;
}

Extents combined_shape(Emitter& e, std::span<const Value> values) {
  Extents shape;
  for (const Value& value : values) shape = combine(e, shape, shape_of(value));
  return shape;
}

void check_stretches(Emitter& e, const Extents& from, const Extents& to) {
  bool stretches = from.empty() || from.size() == to.size();
  for (size_t axis = 0; stretches && axis < from.size(); ++axis) {
    stretches = from[axis] == to[axis] || from[axis].is_unit();
  }
  if (!stretches) e.fail(Diag::DoesNotStretch, from, to.empty() ? "a scalar" : "`" + spell(to) + "`");
}

Extent to_extent(Emitter& e, const Value& value) {
  if (Dimension* dimension = e.dimension(value)) {
    if (!dimension->bound) e.fail(Diag::Unbounded, dimension->name);
    dimension->is_taken_whole = true;
    return {*dimension->bound, dimension};
  }
  if (value.is<Block>()) e.fail(Diag::ExtentNotConstant, value);
  const int64_t size = constant_integer(e, value);
  if (size < 1) e.fail(Diag::EmptyExtent, size);
  return {size};
}

Value extent_value(const Extent& extent) {
  if (extent.dimension != nullptr) return Block{extent.dimension->value};
  return Constant::of_integer(extent.size);
}

Block arange(Emitter& e, const Extent& extent) {
  const Extents shape{{extent.size, extent.dimension}};
  if (extent.dimension == nullptr) return e.emit(OpKind::Arange, {}, DType::I64, shape);
  return e.emit(OpKind::Tile, {e.index(0).id, extent.dimension->value}, DType::I64, shape, {.whole = true});
}

Block reshape(Emitter& e, const Block& block, Extents shape) {
  if (sizes(shape) == sizes(block.shape)) return {block.id, block.dtype, std::move(shape), block.is_quotient};
  Block result = e.emit(OpKind::Reshape, {block.id}, block.dtype, std::move(shape));
  result.is_quotient = block.is_quotient;
  return result;
}

Block align(Emitter& e, const Block& block, size_t first, size_t rank) {
  if (block.shape.empty()) return block;
  Extents shape(first);
  shape.insert(shape.end(), block.shape.begin(), block.shape.end());
  shape.resize(rank);
  return reshape(e, block, std::move(shape));
}

Block broadcast(Emitter& e, const Block& block, const Extents& shape) {
  check_stretches(e, block.shape, shape);
  if (block.shape == shape) return block;
  Block result = e.emit(OpKind::Broadcast, {block.id}, block.dtype, combine(e, block.shape, shape));
  return clip(e, std::move(result), block.shape);
}

Block lend_presence(Emitter& e, const Block& block, const Block& lender, size_t axis) {
  const Block aligned = align(e, lender, axis, block.shape.size());
  const Block present = e.emit(OpKind::Present, {aligned.id}, DType::Bool, aligned.shape);
  return e.emit(OpKind::Only, {block.id, present.id}, block.dtype, combine(e, block.shape, present.shape));
}

Block clip(Emitter& e, Block block, const Extents& clipped) {
  for (size_t axis = 0; axis < block.shape.size(); ++axis) {
    const Extent extent = block.shape[axis];
    if (extent.dimension == nullptr || (!clipped.empty() && clipped[axis] == extent)) continue;
    block = lend_presence(e, block, arange(e, extent), axis);
  }
  return block;
}

size_t to_axis(Emitter& e, const Value& value, size_t rank) {
  const int64_t axis = constant_integer(e, value);
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) e.fail(Diag::NoSuchAxis, axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

}  // namespace tile::sema
