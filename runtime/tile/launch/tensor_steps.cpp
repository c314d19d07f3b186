// What executing a plan does to tensors: lays out a temp, takes a slice, and fills one with zeros.
#include "tile/launch/tensor_steps.h"

#include <algorithm>
#include <cstdlib>

#include "tile/core/concat.h"
#include "tile/core/elements.h"
#include "tile/core/footprint.h"

namespace tile {
namespace {

template <class... Parts>
Status invalid(const Signature& signature, const Param& param, const Parts&... parts) {
  return {Status::Code::InvalidArgument, concat(signature.name, ": `", param.name, "` ", parts...)};
}

struct Axis {
  int64_t stride;
  int64_t extent;
};

/// Zeroes `rows` at each index of the axes `first` up to `last`, whose strides are in bytes.
Status zero_at_each(const Axis* first, const Axis* last, Rows rows, Queue& queue) {
  if (first == last) return queue.zero(rows);
  for (int64_t index = 0; index < first->extent; ++index, rows.first += first->stride) {
    TILE_TRY(zero_at_each(first + 1, last, rows, queue));
  }
  return {};
}

}  // namespace

Status lay_out_temp(const Param& temp, const BoundArguments& bound, Argument& result, size_t& bytes) {
  result = {Argument::Kind::Memory, temp.dtype, static_cast<int>(temp.shape.size())};
  const int64_t row_multiple = 128 / bit_width(temp.dtype);
  int64_t count = 1;
  for (int axis = result.rank - 1; axis >= 0; --axis) {
    const int64_t extent = result.shape[axis] = bound.integer(temp.shape[axis]);
    if (extent < 0) return invalid(bound.signature(), temp, "would have the extent ", extent, " on axis ", axis);
    result.strides[axis] = count;
    if (__builtin_mul_overflow(count, extent, &count) || count > max_extent) {
      return invalid(bound.signature(), temp, "would have more than 2^48 elements");
    }
    count = (count + row_multiple - 1) / row_multiple * row_multiple;
  }
  bytes = static_cast<size_t>(byte_size(temp.dtype, count));
  return {};
}

Status pass_argument(const plan::CallArgument& argument, const BoundArguments& caller, const Signature& callee,
                     size_t index, Argument& result) {
  const Param& param = callee.params[index];
  result = argument.param >= 0 ? caller[argument.param] : Argument();
  if (argument.scalar) result = tile::argument(caller.value(*argument.scalar).to_scalar(param.dtype));
  if (result.kind != Argument::Kind::Memory) return {};

  int64_t offset = 0;
  for (size_t axis = 0; axis < argument.starts.size(); ++axis) {
    const int64_t start = caller.integer(argument.starts[axis]);
    const int64_t extent = caller.integer(argument.extents[axis]);
    if (start < 0 || extent < 0 || start > result.shape[axis] - extent) {
      return invalid(callee, param, "is a slice of ", extent, " from ", start, " on axis ", axis,
                     ", which has the extent ", result.shape[axis]);
    }
    result.shape[axis] = extent;
    if (result.has_elements()) offset += start * result.strides[axis];
  }
  if (!result.has_elements()) return {};
  if (offset * bit_width(result.dtype) % 8 != 0) return invalid(callee, param, "is a slice that starts inside a byte");
  result.data = static_cast<char*>(result.data) + offset * bit_width(result.dtype) / 8;
  return {};
}

Status zero_tensor(const Param& param, const BoundArguments& bound, const Argument& tensor, Queue* queue) {
  if (!tensor.has_elements()) return {};
  // From the shortest stride up, joining each axis that continues the one before. The first is the dense run.
  Axis axes[max_rank + 1] = {{1, 1}};
  Axis* end = axes + 1;
  bool taken[max_rank] = {};
  for (int round = 0; round < tensor.rank; ++round) {
    int next = -1;
    for (int axis = 0; axis < tensor.rank; ++axis) {
      if (!taken[axis] && (next < 0 || std::abs(tensor.strides[axis]) < std::abs(tensor.strides[next]))) next = axis;
    }
    taken[next] = true;
    const Axis axis{std::abs(tensor.strides[next]), tensor.shape[next]};
    if (axis.stride == end[-1].stride * end[-1].extent) {
      end[-1].extent *= axis.extent;
    } else if (axis.extent > 1) {
      *end++ = axis;
    }
  }
  const auto splits_byte = [&tensor](int64_t elements) { return elements * bit_width(tensor.dtype) % 8 != 0; };
  if (splits_byte(axes[0].extent) ||
      std::any_of(axes + 1, end, [&](const Axis& axis) { return splits_byte(axis.stride); })) {
    return invalid(bound.signature(), param, "is @zeroed, so its rows of 4-bit values must fill whole bytes");
  }
  if (queue == nullptr) return {};
  queue->note_zeroed(tensor);

  for (Axis* axis = axes + 1; axis != end; ++axis) axis->stride = byte_size(tensor.dtype, axis->stride);
  Rows rows{static_cast<char*>(tensor.data) + byte_offsets(tensor).begin, byte_size(tensor.dtype, axes[0].extent)};
  if (end == axes + 1) return queue->zero(rows);
  // The longest axis goes to the queue as rows, so that the fewest calls are made.
  std::swap(axes[1],
            *std::max_element(axes + 1, end, [](const Axis& a, const Axis& b) { return a.extent < b.extent; }));
  rows.count = axes[1].extent;
  rows.pitch = axes[1].stride;
  return zero_at_each(axes + 2, end, rows, *queue);
}

}  // namespace tile
