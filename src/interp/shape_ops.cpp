// The ops that move lanes, with their presence, and compute nothing.
#include <algorithm>
#include <numeric>
#include <utility>

#include "interp/pure_ops.h"

namespace tile::interp {
namespace {

using ir::OpKind;

Block permute(const Block& block, const ir::Shape& shape, const std::vector<int64_t>& axes) {
  const std::vector<int64_t> steps = lane_steps(block.type.shape);
  std::vector<int64_t> permuted(axes.size());
  std::transform(axes.begin(), axes.end(), permuted.begin(), [&](int64_t axis) { return steps[axis]; });
  return pick(block, shape, walk_lanes(shape, permuted));
}

Block slice(const Block& block, const ir::Shape& shape, const std::vector<int64_t>& starts) {
  const std::vector<int64_t> steps = lane_steps(block.type.shape);
  const int64_t first = std::inner_product(starts.begin(), starts.end(), steps.begin(), int64_t{0});
  return pick(block, shape, walk_lanes(shape, steps, first));
}

Block cat(const ir::Type& type, const Operands& parts, int axis) {
  Block result(type);
  const std::vector<int64_t> steps = lane_steps(type.shape);
  int64_t start = 0;
  for (const Block* part : parts) {
    const std::vector<int64_t> places = walk_lanes(part->type.shape, steps, start * steps[axis]);
    for (size_t lane = 0; lane < part->size(); ++lane) result.copy_lane(places[lane], *part, lane);
    start += part->type.shape[axis];
  }
  return result;
}

Block gather(const ir::Type& type, const Block& block, const Block& index, int axis) {
  Block result(type);
  std::vector<int64_t> steps = lane_steps(block.type.shape);
  const int64_t step = std::exchange(steps[axis], 0);
  const std::vector<int64_t> lines = walk_lanes(type.shape, steps);
  for (size_t lane = 0; lane < result.size(); ++lane) {
    const int64_t position = index.index(lane);
    if (index.present[lane] != 0 && position >= 0 && position < block.type.shape[axis]) {
      result.copy_lane(lane, block, lines[lane] + position * step);
    } else {
      result.set_absent(lane);
    }
    if (index.error(lane) > 0) result.set_error(lane, unspecified);
  }
  return result;
}

/// Sees both blocks as one string of bits, and copies it in pieces of the narrower width.
Block repack(const ir::Type& type, const Block& block) {
  Block result(type);
  const size_t from_width = bit_width(block.type.dtype);
  const size_t to_width = bit_width(type.dtype);
  const size_t piece = std::min(from_width, to_width);
  for (size_t bit = 0; bit < block.size() * from_width; bit += piece) {
    const size_t from = bit / from_width;
    const size_t to = bit / to_width;
    result.bits[to] |= (block.bits[from] >> bit % from_width & ~uint64_t{0} >> (64 - piece)) << bit % to_width;
    result.present[to] &= block.present[from];
    if (block.error(from) > 0) result.set_error(to, unspecified);
  }
  return result;
}

}  // namespace

Block shape_op(const ir::Op& op, const ir::Type& type, const Operands& operands) {
  const Block& block = *operands.front();
  switch (op.kind) {
    case OpKind::Broadcast: return stretched(block, type.shape);
    case OpKind::Permute: return permute(block, type.shape, op.attrs.axes);
    case OpKind::Slice: return slice(block, type.shape, op.attrs.axes);
    case OpKind::Cat: return cat(type, operands, op.attrs.axis);
    case OpKind::Gather: return gather(type, block, *operands[1], op.attrs.axis);
    case OpKind::Repack: return repack(type, block);
    default: {
      Block reshaped = block;
      reshaped.type = type;
      return reshaped;
    }
  }
}

}  // namespace tile::interp
