#include "sema/presence.h"

#include <array>

#include "sema/convert.h"
#include "sema/shapes.h"

namespace tile::sema {
namespace {

using ir::OpKind;
using Sides = std::array<Value, 2>;

/// The lanes of two alternatives, in one type. Untyped constants stay so if `may_stay_untyped`.
Sides unify_sides(Emitter& e, const Value& a, const Value& b, bool may_stay_untyped) {
  check_same_base(e, a, b);
  Sides sides{lanes_of(a), lanes_of(b)};
  const std::optional<DType> common = common_type(e, sides);
  const bool is_real = is_float(natural_type(sides[0])) || is_float(natural_type(sides[1]));
  for (Value& side : sides) {
    if (common || !may_stay_untyped) {
      side = widen(e, side, common.value_or(is_real ? DType::F32 : DType::I64));
    } else if (is_real) {
      side = Constant::of_real(side.get<Constant>().to_double());
    }
  }
  return sides;
}

/// The axes along which `where` is absent past a bounded dimension: the condition's, and those of both sides.
Extents clipped_by_where(const Block& condition, const Block& a, const Block& b, const Extents& shape) {
  const auto has = [&](const Block& block, size_t axis) {
    return !block.shape.empty() && block.shape[axis] == shape[axis];
  };
  Extents clipped(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (has(condition, axis) || (has(a, axis) && has(b, axis))) clipped[axis] = shape[axis];
  }
  return clipped;
}

}  // namespace

Value where(Emitter& e, const Value& condition, const Value& a, const Value& b) {
  const bool is_constant = condition.is<Constant>() && a.is<Constant>() && b.is<Constant>();
  const Value chooser = widen(e, condition, DType::Bool);
  const Sides sides = unify_sides(e, a, b, is_constant);
  if (is_constant) return sides[constant_bool(e, chooser) ? 0 : 1];

  const Extents shape = combine(e, shape_of(chooser), combined_shape(e, sides));
  const Block mask = to_block(e, chooser);
  const Block first = to_block(e, sides[0]);
  const Block second = to_block(e, sides[1]);
  const Block result = e.emit(OpKind::Where, {mask.id, first.id, second.id}, first.dtype, shape);
  return like(a, clip(e, result, clipped_by_where(mask, first, second, shape)));
}

Value only(Emitter& e, const Value& value, const Value& condition) {
  const Block block = to_block(e, lanes_of(value));
  const Block mask = to_mask(e, condition);
  const Block result = e.emit(OpKind::Only, {block.id, mask.id}, block.dtype, combine(e, block.shape, mask.shape));
  e.var_guard.note_presence_change(result.id, block.id);
  return like(value, result);
}

Value fill(Emitter& e, const Value& value, const Value& filler) {
  const bool is_constant = value.is<Constant>() && filler.is<Constant>();
  const Sides sides = unify_sides(e, value, filler, is_constant);
  if (is_constant) return sides[0];

  Extents shape = combined_shape(e, sides);
  for (Extent& extent : shape) extent.tile = 0;
  const Block first = to_block(e, sides[0]);
  const Block second = to_block(e, sides[1]);
  const Block result = e.emit(OpKind::Fill, {first.id, second.id}, first.dtype, std::move(shape));
  if (const Value lanes = lanes_of(value); lanes.is<Block>()) {
    e.var_guard.note_presence_change(result.id, lanes.get<Block>().id);
  }
  return like(value, clip(e, result, second.shape));
}

Value present(Emitter& e, const Value& value) {
  if (value.is<Constant>()) return Constant::of_bool(true);
  const Block block = to_block(e, lanes_of(value));
  return clip(e, e.emit(OpKind::Present, {block.id}, DType::Bool, block.shape));
}

Value lanes_of(const Value& value) { return value.is<Pointer>() ? Value(value.get<Pointer>().offset) : value; }

Value like(const Value& original, const Value& lanes) {
  if (const auto* pointer = original.as<Pointer>()) return Pointer{pointer->param, lanes.get<Block>()};
  return lanes;
}

void check_same_base(Emitter& e, const Value& a, const Value& b) {
  if (!a.is<Pointer>() && !b.is<Pointer>()) return;
  const int first = expect<Pointer>(e, a, "a pointer").param;
  const int second = expect<Pointer>(e, b, "a pointer").param;
  if (first != second) e.fail(Diag::PointerBasesDiffer, e.param(first).name, e.param(second).name);
}

}  // namespace tile::sema
