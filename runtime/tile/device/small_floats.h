// Converts between float and the 16- and 8-bit floats with integer operations, for where no instruction does it.
#pragma once

#include "tile/device/types.h"

namespace tile::device::software {

template <class T>
inline constexpr int mantissa_bits = is_same<T, f16>      ? 10
                                     : is_same<T, bf16>   ? 7
                                     : is_same<T, f8e4m3> ? 3
                                                          : 2;
template <class T>
inline constexpr int exponent_bias = (1 << (bit_width<T> - mantissa_bits<T> - 2)) - 1;
template <class T>
inline constexpr u32 sign_bit = 1U << (bit_width<T> - 1);

/// What too large a number becomes: infinity, but the 8-bit floats saturate.
template <class T>
inline constexpr u32 overflow_bits = is_same<T, f16>      ? 0x7c00
                                     : is_same<T, bf16>   ? 0x7f80
                                     : is_same<T, f8e4m3> ? 0x7e
                                                          : 0x7b;

/// Rounds to nearest even.
template <class T>
TILE_DEVICE T narrow(float value) {
  constexpr int dropped = 23 - mantissa_bits<T>;
  constexpr u32 below_half = (1U << (dropped - 1)) - 1;
  const u32 bits = to_bits(value);
  if (value != value) return from_bits<T>(sign_bit<T> - 1);
  if constexpr (is_same<T, bf16>) {
    return from_bits<T>((bits + below_half + (bits >> dropped & 1)) >> dropped);
  } else {
    constexpr u32 rebias = (127U - exponent_bias<T>) << 23;
    // The float whose last place is T's smallest subnormal. Adding it rounds a subnormal result.
    constexpr u32 anchor = rebias + ((dropped + 1U) << 23);
    const u32 size = bits & 0x7fffffff;
    const u32 code = size < rebias + (1U << 23) ? to_bits(from_bits<float>(size) + from_bits<float>(anchor)) - anchor
                                                : (size - rebias + below_half + (size >> dropped & 1)) >> dropped;
    return from_bits<T>((code < overflow_bits<T> ? code : overflow_bits<T>) | (bits >> 31) * sign_bit<T>);
  }
}

TILE_DEVICE float widen(f16 value) {
  const u32 size = value.bits & 0x7fffU;
  const u32 bits = size < 0x400    ? to_bits(static_cast<float>(size) * 0x1p-24F)
                   : size < 0x7c00 ? (size << 13) + (112U << 23)
                                   : (size << 13) | 0x7f800000;
  return from_bits<float>(bits | (value.bits & 0x8000U) << 16);
}

}  // namespace tile::device::software
