// Reads and writes single elements of host memory, of any element type.
#pragma once

#include <cstdint>

#include "tile/core/scalar.h"

namespace tile {

/// The bytes that `count` consecutive elements take.
constexpr int64_t byte_size(DType dtype, int64_t count) {
  return bit_width(dtype) == 4 ? (count + 1) / 2 : count * (bit_width(dtype) / 8);
}

/// `offset` counts elements from `base`, and may be negative. 4-bit values pack two to a byte, low half first. Any
/// byte but 0 reads as true. Neither function needs `base` to be aligned.
Scalar load_element(DType dtype, const void* base, int64_t offset);
void store_element(Scalar value, void* base, int64_t offset);

}  // namespace tile
