// Printing from a kernel, and stopping it. Labels and messages are printed as they are, never used as formats.
#pragma once

#include "tile/device/convert.h"

namespace tile::device {
namespace detail {

/// A line is one call, so that the lines of different threads do not mix.
template <class Value>
TILE_DEVICE void print_value(const char* for_scalar, const char* for_lane, const char* label, i64 program, i64 lane,
                             Value value) {
  if (lane < 0) {
    ptx::print(for_scalar, program, label, value);
  } else {
    ptx::print(for_lane, program, label, lane, value);
  }
}

}  // namespace detail

TILE_DEVICE void print_text(const char* label, i64 program) { ptx::print("program %lld: %s\n", program, label); }

/// Prints `program 2: label[5] = 1.5`, or `program 2: label = 1.5` for a scalar, whose lane is negative.
template <class T>
TILE_DEVICE void print_lane(const char* label, i64 program, i64 lane, T value) {
#define TILE_PRINT_AS(format, argument)                                                                           \
  detail::print_value("program %lld: %s = " format "\n", "program %lld: %s[%lld] = " format "\n", label, program, \
                      lane, argument)
  if constexpr (is_same<T, bool>) {
    TILE_PRINT_AS("%s", value ? "true" : "false");
  } else if constexpr (is_same<T, double>) {
    TILE_PRINT_AS("%.17g", value);
  } else if constexpr (is_float<T>) {
    TILE_PRINT_AS("%.9g", cast<double>(value));
  } else if constexpr (is_signed<T>) {
    TILE_PRINT_AS("%lld", cast<i64>(value));
  } else {
    TILE_PRINT_AS("%llu", cast<u64>(value));
  }
#undef TILE_PRINT_AS
}

/// Reports `message` and ends the launch with an error.
using ptx::fail;

}  // namespace tile::device
