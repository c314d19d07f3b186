#include "sema/indexing.h"

#include <algorithm>

#include "sema/arithmetic.h"
#include "sema/convert.h"
#include "sema/presence.h"
#include "sema/shapes.h"

namespace tile::sema {
namespace {

bool adds_axis(const Subscript& subscript) { return subscript.value && subscript.value->is<None>(); }
bool is_whole(const Subscript& subscript) { return !subscript.value && !subscript.lo && !subscript.hi; }

void check_count(Emitter& e, const Value& base, size_t rank, const Subscripts& subscripts) {
  const size_t count = subscripts.size() - std::count_if(subscripts.begin(), subscripts.end(), adds_axis);
  if (count != rank) e.fail(Diag::IndexCount, base, rank, count);
}

int64_t constant_index(Emitter& e, const Value& value) {
  const int64_t index = constant_integer(e, value);
  if (index < 0) e.fail(Diag::NegativeIndex, index);
  return index;
}

Block element_index(Emitter& e, const Value& value) {
  Block index = to_index(e, value);
  if (value.is<Constant>()) constant_index(e, value);
  return index;
}

struct Span {
  int64_t start = 0;
  int64_t size = 0;
};

/// The lanes of `lo:hi` along an axis of that extent.
Span constant_slice(Emitter& e, const Subscript& slice, const Value& extent) {
  const int64_t lo = slice.lo ? constant_index(e, *slice.lo) : 0;
  const int64_t hi = constant_index(e, slice.hi.value_or(extent));
  if (hi <= lo) e.fail(Diag::EmptyExtent, hi - lo);
  return {lo, hi - lo};
}

Block tensor_index(Emitter& e, const Subscript& subscript, const Value& extent) {
  const Scoped at(e.at, subscript.range);
  if (subscript.value) return element_index(e, *subscript.value);
  const bool starts_at_zero = !subscript.lo || constant_index(e, *subscript.lo) == 0;
  if (const Value end = subscript.hi.value_or(extent); starts_at_zero && end.is<Block>())
    return arange(e, to_extent(e, end));
  const Span span = constant_slice(e, subscript, extent);
  Block lanes = arange(e, {span.size});
  if (span.start == 0) return lanes;
  return arithmetic(e, ir::OpKind::Add, {Constant::of_integer(span.start), lanes}).get<Block>();
}

Place index_tensor(Emitter& e, const Tensor& tensor, const Subscripts& subscripts) {
  const std::vector<Value>& extents = tensor.shape.items();
  check_count(e, tensor, extents.size(), subscripts);
  Place place{tensor.param};
  std::vector<size_t> first_axes;
  for (const Subscript& subscript : subscripts) {
    if (adds_axis(subscript)) {
      place.shape.emplace_back();
      continue;
    }
    first_axes.push_back(place.shape.size());
    const Block index = tensor_index(e, subscript, extents[place.indices.size()]);
    place.shape.insert(place.shape.end(), index.shape.begin(), index.shape.end());
    place.indices.push_back(index);
  }
  e.check_shape(place.shape);
  for (size_t i = 0; i < place.indices.size(); ++i) {
    place.indices[i] = align(e, place.indices[i], first_axes[i], place.shape.size());
  }
  return place;
}

/// The lanes that a constant index or slice takes from one axis of a block.
Span block_span(Emitter& e, const Subscript& subscript, const Extent& extent) {
  const Scoped at(e.at, subscript.range);
  if (extent.dimension != nullptr) e.fail(Diag::AlongBoundedAxis, "a constant index", extent);
  if (subscript.value && subscript.value->is<Block>()) e.fail(Diag::BlockIndexNotConstant);
  const Span span = subscript.value ? Span{constant_index(e, *subscript.value), 1}
                                    : constant_slice(e, subscript, extent_value(extent));
  if (span.start > extent.size - span.size) e.fail(Diag::IndexOutside, e.text(subscript.range), extent);
  return span;
}

Block index_block(Emitter& e, Block block, const Subscripts& subscripts) {
  check_count(e, block, block.shape.size(), subscripts);
  Extents sliced;
  Extents result;
  std::vector<int64_t> starts;
  for (const Subscript& subscript : subscripts) {
    if (adds_axis(subscript)) {
      result.emplace_back();
      continue;
    }
    Extent extent = block.shape[sliced.size()];
    const Span span = is_whole(subscript) ? Span{0, extent.size} : block_span(e, subscript, extent);
    extent.size = span.size;
    starts.push_back(span.start);
    sliced.push_back(extent);
    if (!subscript.value) result.push_back(extent);
  }
  if (sliced != block.shape) block = e.emit(ir::OpKind::Slice, {block.id}, block.dtype, sliced, {.axes = starts});
  return reshape(e, block, result);
}

Value index_tuple(Emitter& e, const Tuple& tuple, const Subscripts& subscripts) {
  if (subscripts.size() != 1) e.fail(Diag::IndexCount, Value(tuple), 1, subscripts.size());
  const Subscript& subscript = subscripts.front();
  const Scoped at(e.at, subscript.range);
  const auto size = static_cast<int64_t>(tuple.items().size());
  const int64_t index = subscript.value ? constant_integer(e, *subscript.value) : size;
  if (index < -size || index >= size) e.fail(Diag::IndexOutside, e.text(subscript.range), size);
  return tuple.items()[index < 0 ? index + size : index];
}

}  // namespace

Value subscript(Emitter& e, const Value& base, const Subscripts& subscripts) {
  if (const auto* tensor = base.as<Tensor>()) return index_tensor(e, *tensor, subscripts);
  if (const auto* tuple = base.as<Tuple>()) return index_tuple(e, *tuple, subscripts);
  if (base.is<Pointer>() && shape_of(base).empty() && !std::all_of(subscripts.begin(), subscripts.end(), adds_axis)) {
    e.fail(Diag::IndexedPointer);
  }
  return like(base, index_block(e, to_block(e, lanes_of(base)), subscripts));
}

Place pick(Emitter& e, const Tensor& tensor, const Subscripts& subscripts) {
  check_count(e, tensor, tensor.shape.items().size(), subscripts);
  Place place{tensor.param};
  for (const Subscript& subscript : subscripts) {
    const Scoped at(e.at, subscript.range);
    place.indices.push_back(element_index(e, subscript.value.value_or(None{})));
    place.shape = combine(e, place.shape, place.indices.back().shape);
  }
  return place;
}

}  // namespace tile::sema
