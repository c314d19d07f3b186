// Fills tensors with numbers that depend only on a seed and a name, on every machine.
#pragma once

#include <cstdint>
#include <string_view>

#include "driver/host_tensor.h"

namespace tile {

/// From `lo` up to but not `hi`. If they are equal, just `lo`.
struct ValueRange {
  double lo = 0;
  double hi = 0;

  /// -1 to 1 for floats, both truths, and 16 small values for integers.
  static ValueRange usual(DType dtype);
};

void fill_random(HostTensor& tensor, ValueRange range, uint64_t seed, std::string_view name);

}  // namespace tile
