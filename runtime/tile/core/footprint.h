// Works out which memory a tensor argument covers.
#pragma once

#include <cstdint>

#include "tile/core/arguments.h"

namespace tile {

/// Addresses `begin` up to `end`, or distances from a tensor's `data`.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

/// Whether the strides and extents are small enough that no offset overflows. The functions below rely on it.
bool is_addressable(const Argument& tensor);

/// From the tensor's lowest byte to just past its highest, as distances from `data`. Empty if it has no elements.
ByteRange byte_offsets(const Argument& tensor);

/// True only if some byte belongs to both. Interleaved tensors, such as two column slices of one, do not overlap.
bool provably_overlap(const Argument& a, const Argument& b);

/// True only if two different indices name the same element.
bool provably_overlaps_itself(const Argument& tensor);

}  // namespace tile
