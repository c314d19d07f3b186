// One number of any element type, and the language's conversions between types.
#pragma once

#include <cstdint>
#include <string>

#include "tile/core/dtype.h"

namespace tile {

/// `bits` holds the value as it lies in memory, zero-extended.
struct Scalar {
  DType dtype = DType::I64;
  uint64_t bits = 0;

  /// Each converts as `as` does: integers wrap, floats round to nearest even, float to integer saturates.
  static Scalar from_int(DType dtype, int64_t value);
  static Scalar from_unsigned(DType dtype, uint64_t value);
  static Scalar from_double(DType dtype, double value);

  Scalar cast(DType to) const;
  int64_t to_int() const;  ///< The value `as i64`.
  double to_double() const;
  std::string to_string() const;  ///< A whole number in full, else the shortest text that reads back the same.

  friend bool operator==(const Scalar& a, const Scalar& b) { return a.dtype == b.dtype && a.bits == b.bits; }
  friend bool operator!=(const Scalar& a, const Scalar& b) { return !(a == b); }
};

}  // namespace tile
