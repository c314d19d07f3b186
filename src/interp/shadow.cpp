// Keeps facts about the elements of host memory, by address.
#include "interp/shadow.h"

#include <algorithm>

#include "interp/block.h"

namespace tile::interp {

double Shadow::error(const Place& place) const {
  for (const ByteRange& range : spoilt_) {
    const auto address = static_cast<int64_t>(place.number() * bit_width(place.tensor.dtype) / 8);
    if (address >= range.begin && address < range.end) return unspecified;
  }
  const Element element = elements_.get(place);
  return element.unwritten ? unspecified : element.error;
}

void Shadow::set_written(const Place& place, double error) {
  const Element old = elements_.get(place);
  if (old.unwritten || old.error != error) elements_[place] = {error, false};
}

void Shadow::reset(const Argument& tensor, bool unwritten) {
  if (!tensor.has_elements()) return;
  const ir::Shape shape(tensor.shape, tensor.shape + tensor.rank);
  for (const int64_t offset : walk_lanes(shape, {tensor.strides, tensor.strides + tensor.rank})) {
    elements_[{tensor, offset}] = {0, unwritten};
  }
}

void Shadow::spoil(const Argument& tensor) {
  const auto base = static_cast<int64_t>(reinterpret_cast<uintptr_t>(tensor.data));
  const ByteRange offsets = byte_offsets(tensor);
  const ByteRange range{base + offsets.begin, base + offsets.end};
  const auto covers = [&](const ByteRange& known) { return known.begin <= range.begin && range.end <= known.end; };
  if (std::none_of(spoilt_.begin(), spoilt_.end(), covers)) spoilt_.push_back(range);
}

}  // namespace tile::interp
