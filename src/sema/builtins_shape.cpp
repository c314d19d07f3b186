// The built-in functions that make blocks and move their lanes.
#include <algorithm>
#include <array>
#include <numeric>

#include "sema/arithmetic.h"
#include "sema/builtins.h"
#include "sema/convert.h"
#include "sema/presence.h"
#include "sema/shapes.h"

namespace tile::sema {
namespace {

using ir::OpKind;

Block lanes(Emitter& e, const Value& value) { return to_block(e, lanes_of(value)); }

const std::vector<Value>& shape_items(Emitter& e, const Value& value) {
  return expect<Tuple>(e, value, "a shape such as `[64, 32]`").items();
}

bool lends(const Value& item) { return shape_of(item).size() == 1; }

Extent item_extent(Emitter& e, const Value& item) {
  if (!lends(item)) return to_extent(e, item);
  return {shape_of(item)[0].size, shape_of(item)[0].dimension};
}

/// Stretches the block to the call's shape, with the presence that the shape's blocks lend.
Block spread(BuiltinCall& call, Block block) {
  Emitter& e = call.e;
  const Scoped at(e.at, call.argument("shape").range);
  const std::vector<Value>& items = shape_items(e, call["shape"]);
  Extents shape;
  for (const Value& item : items) shape.push_back(item_extent(e, item));
  block = broadcast(e, block, shape);
  for (size_t axis = 0; axis < items.size(); ++axis) {
    if (lends(items[axis])) block = lend_presence(e, block, lanes(e, items[axis]), axis);
  }
  return block;
}

Extents without_units(Extents shape) {
  std::erase_if(shape, [](const Extent& extent) { return extent.is_unit(); });
  return shape;
}

/// The shape that `reshape` asks for. One extent may be -1, which takes the lanes that are left.
Extents new_shape(Emitter& e, const Value& value, int64_t lane_count) {
  Extents shape;
  std::optional<size_t> open;
  for (const Value& item : shape_items(e, value)) {
    const bool is_open = !open && item.is<Constant>() && item.get<Constant>().integer == -1;
    if (is_open) open = shape.size();
    shape.push_back(is_open ? Extent{} : item_extent(e, item));
  }
  e.check_shape(shape);
  if (open) shape[*open].size = std::max<int64_t>(lane_count / ir::lane_count(sizes(shape)), 1);
  return shape;
}

Block permuted(Emitter& e, const Block& block, const std::vector<int64_t>& axes) {
  if (std::is_sorted(axes.begin(), axes.end())) return block;
  Extents shape;
  for (const int64_t axis : axes) shape.push_back(block.shape[axis]);
  return e.emit(OpKind::Permute, {block.id}, block.dtype, shape, {.axes = axes});
}

std::vector<int64_t> all_axes(const Block& block) {
  std::vector<int64_t> axes(block.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The axis along which two blocks of one rank are joined or gathered.
size_t shared_axis(BuiltinCall& call, const Block& a, const Block& b) {
  if (a.shape.size() != b.shape.size()) call.e.fail(Diag::RanksDiffer, a.shape, b.shape);
  if (call.has("axis")) return call.get("axis", to_axis, a.shape.size());
  if (a.shape.size() != 1) call.e.fail(Diag::NeedsAxis, call.name(), a);
  return 0;
}

/// The shape that both stretch to off `axis`, with `extent` along it.
Extents combine_off_axis(Emitter& e, Extents a, Extents b, size_t axis, const Extent& extent) {
  a[axis] = b[axis] = extent;
  return combine(e, a, b);
}

}  // namespace

Value builtin::arange(BuiltinCall& call) {
  Emitter& e = call.e;
  if (!call.has("hi")) return sema::arange(e, call.get("lo", to_extent));
  const int64_t lo = call.get("lo", constant_integer);
  if (lo == 0) return sema::arange(e, call.get("hi", to_extent));
  const Constant size = Constant::of_integer(Int128{call.get("hi", constant_integer)} - lo);
  return arithmetic(e, OpKind::Add, {Constant::of_integer(lo), sema::arange(e, to_extent(e, size))});
}

Value builtin::zeros(BuiltinCall& call) {
  return spread(call, call.e.constant({call.has("dtype") ? call.dtype("dtype") : DType::F32, 0}));
}

Value builtin::full(BuiltinCall& call) {
  const Value value = call.has("dtype") ? call.get("value", widen, call.dtype("dtype")) : call["value"];
  return spread(call, to_block(call.e, value));
}

Value builtin::broadcast(BuiltinCall& call) { return like(call["v"], spread(call, call.get("v", lanes))); }

Value builtin::reshape(BuiltinCall& call) {
  Emitter& e = call.e;
  const Block block = call.get("v", lanes);
  const int64_t lane_count = ir::lane_count(sizes(block.shape));
  const Extents shape = call.get("shape", new_shape, lane_count);
  if (without_units(shape) != without_units(block.shape)) {
    for (const Extents& side : {block.shape, shape}) {
      for (const Extent& extent : side) {
        if (extent.dimension != nullptr) e.fail(Diag::AlongBoundedAxis, "`reshape`", extent);
      }
    }
  }
  if (ir::lane_count(sizes(shape)) != lane_count) e.fail(Diag::ReshapeLanes, block.shape, shape);
  return like(call["v"], sema::reshape(e, block, shape));
}

Value builtin::trans(BuiltinCall& call) {
  const Block block = call.get("v", lanes);
  std::vector<int64_t> axes = all_axes(block);
  if (axes.size() < 2) call.e.fail(Diag::Expected, "a block with two axes or more", call["v"]);
  std::iter_swap(axes.rbegin(), axes.rbegin() + 1);
  return like(call["v"], permuted(call.e, block, axes));
}

Value builtin::permute(BuiltinCall& call) {
  Emitter& e = call.e;
  const Block block = call.get("v", lanes);
  const Scoped at(e.at, call.argument("axes").range);
  std::vector<int64_t> axes;
  for (const Value& item : expect<Tuple>(e, call["axes"], "a list of axes").items()) {
    axes.push_back(static_cast<int64_t>(to_axis(e, item, block.shape.size())));
  }
  const std::vector<int64_t> every = all_axes(block);
  if (!std::is_permutation(axes.begin(), axes.end(), every.begin(), every.end())) {
    e.fail(Diag::NotPermutation, every.size());
  }
  return like(call["v"], permuted(e, block, axes));
}

Value builtin::cat(BuiltinCall& call) {
  Emitter& e = call.e;
  check_same_base(e, call["a"], call["b"]);
  std::array parts{call.get("a", lanes), call.get("b", lanes)};
  const size_t axis = shared_axis(call, parts[0], parts[1]);
  const DType dtype = common_type(e, std::array<Value, 2>{parts[0], parts[1]}).value_or(parts[0].dtype);
  Extents shape = parts[0].shape;
  for (size_t other = 0; other < shape.size(); ++other) {
    if (other != axis && shape[other] != parts[1].shape[other])
      e.fail(Diag::ExtentsDiffer, shape, parts[1].shape, other);
  }
  for (Block& part : parts) {
    if (part.shape[axis].dimension != nullptr) e.fail(Diag::AlongBoundedAxis, "`cat`", part.shape[axis]);
    part = to_block(e, widen(e, part, dtype));
  }
  shape[axis] = {parts[0].shape[axis].size + parts[1].shape[axis].size};
  return like(call["a"],
              e.emit(OpKind::Cat, {parts[0].id, parts[1].id}, dtype, shape, {.axis = static_cast<int>(axis)}));
}

Value builtin::gather(BuiltinCall& call) {
  Emitter& e = call.e;
  const Block block = call.get("v", lanes);
  Block index = call.get("index", to_index);
  const size_t axis = shared_axis(call, block, index);
  const Extents shape = combine_off_axis(e, block.shape, index.shape, axis, index.shape[axis]);
  index = sema::broadcast(e, index, shape);
  return like(call["v"],
              e.emit(OpKind::Gather, {block.id, index.id}, block.dtype, shape, {.axis = static_cast<int>(axis)}));
}

}  // namespace tile::sema
