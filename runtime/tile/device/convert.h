// Conversions between element types, as the language's `as` defines them.
#pragma once

#include "tile/device/registers.h"
#include "tile/device/small_floats.h"

namespace tile::device {
namespace detail {

/// The same number, as a type that C++ has arithmetic for.
template <class T>
TILE_DEVICE auto to_native(T value) {
  if constexpr (is_same<T, f16>) {
    return ptx::widen(value);
  } else if constexpr (is_same<T, bf16>) {
    return from_bits<float>(to_bits(value) << 16);
  } else if constexpr (is_same<T, f8e5m2>) {
    return ptx::widen(from_bits<f16>(to_bits(value) << 8));
  } else if constexpr (is_same<T, f8e4m3>) {
    const u32 size = to_bits(value) & 0x7f;
    return ptx::widen(from_bits<f16>((to_bits(value) & 0x80) << 8 | (size == 0x7f ? 0x7fff : size << 7))) * 256.0F;
  } else if constexpr (is_same<T, i4>) {
    return static_cast<i32>(to_bits(value) ^ 8) - 8;
  } else if constexpr (is_one_of<T, u4, bool>) {
    return to_bits(value);
  } else {
    return value;
  }
}

/// Rounds to odd: if the result is inexact its last bit is set, so that rounding it again gives what one rounding
/// would.
TILE_DEVICE float to_odd_float(double value) {
  const auto nearest = static_cast<float>(value);
  const double size = TILE_LIBC(fabs)(value);
  const double rounded = TILE_LIBC(fabsf)(nearest);
  if (rounded > size) return from_bits<float>((to_bits(nearest) - 1) | 1);
  return rounded < size ? from_bits<float>(to_bits(nearest) | 1) : nearest;
}

TILE_DEVICE float to_odd_float(u64 value) {
  const int excess = 40 - ptx::leading_zeros(value);
  if (excess <= 0) return static_cast<float>(value);
  const u64 dropped = (u64{1} << excess) - 1;
  return static_cast<float>((value | ((value & dropped) + dropped)) & ~dropped);
}

TILE_DEVICE float to_odd_float(i64 value) {
  const auto bits = static_cast<u64>(value);
  const float size = to_odd_float(value < 0 ? 0 - bits : bits);
  return value < 0 ? -size : size;
}

template <class To>
TILE_DEVICE To narrow(float value) {
  if constexpr (ptx::has_narrow<To>) {
    return ptx::narrow<To>(value);
  } else {
    return software::narrow<To>(value);
  }
}

template <class To, class From>
TILE_DEVICE To to_small_float(From value) {
  if constexpr (is_same<From, double>) {
    return narrow<To>(to_odd_float(value));
  } else if constexpr (is_same<To, bf16> && !is_same<From, float> && sizeof(From) >= 4) {
    return narrow<To>(to_odd_float(static_cast<Choose<is_signed<From>, i64, u64>>(value)));
  } else {
    // An integer that float cannot hold is past the range of the others.
    return narrow<To>(static_cast<float>(value));
  }
}

template <class To, class From>
TILE_DEVICE To to_integer(From value) {
  auto whole = value != value ? 0 : ptx::truncate<Widened<To>>(value);  // NOLINT(misc-redundant-expression)
  if constexpr (bit_width<To> < 32) {
    constexpr Widened<To> highest = (1 << (bit_width<To> - is_signed<To>)) - 1;
    if (whole > highest) whole = highest;
    if constexpr (is_signed<To>) whole = whole < ~highest ? ~highest : whole;
  }
  return from_bits<To>(static_cast<u64>(whole));
}

}  // namespace detail

/// Integers wrap. Floats round once, to nearest even, and the 8-bit ones saturate. Float to integer truncates and
/// saturates, and NaN gives 0.
template <class To, class From>
TILE_DEVICE To cast(From value) {
  if constexpr (is_same<To, From>) {
    return value;
  } else {
    auto native = detail::to_native(value);
    if constexpr (is_same<To, bool>) {
      return native != 0;
    } else if constexpr (is_wide_float<To>) {
      return static_cast<To>(native);
    } else if constexpr (is_small_float<To>) {
      return detail::to_small_float<To>(native);
    } else if constexpr (is_float<From>) {
      return detail::to_integer<To>(native);
    } else {
      return from_bits<To>(static_cast<u64>(static_cast<Choose<is_signed<From>, i64, u64>>(native)));
    }
  }
}

/// Two floats rounded to f16 or bf16, as one word of a Packed.
template <class T>
TILE_DEVICE u32 pack(float low, float high) {
  static_assert(is_one_of<T, f16, bf16>);
  if constexpr (ptx::has_narrow<T>) {
    return ptx::narrow_pair<T>(low, high);
  } else {
    return to_bits(cast<T>(low)) | to_bits(cast<T>(high)) << 16;
  }
}

/// Casts 4- or 8-bit integers to f16 two at a time, with no conversion instruction, and subtracts Zero, which is from 0
/// to 255. A number n below 1024, put in the mantissa of the f16 1024, makes 1024 + n. Flipping the sign bit first
/// makes a signed number such an n.
template <int Zero = 0, class S, int N>
TILE_DEVICE void widen_to_f16(Packed<f16, N>& to, const Packed<S, N>& from) {
  static_assert(is_one_of<S, i4, u4, i8, u8> && N % Packed<S, N>::per_word == 0);
  constexpr int pairs = Packed<S, N>::per_word / 2;
  constexpr u32 signs = !is_signed<S> ? 0 : is_nibble<S> ? 0x88888888 : 0x80808080;
  constexpr u32 bias = Zero + (is_signed<S> ? 1 << (bit_width<S> - 1) : 0);
  // Both halves get a pair of nibbles. The high one keeps its value in place, in the mantissa of 64, which counts
  // 16ths.
  constexpr u32 high_bias = !is_nibble<S> ? 0x6400 + bias
                            : bias < 64   ? 0x5400 + 16 * bias
                            : bias < 192  ? 0x5800 + 8 * (bias - 64)
                                          : 0x5c00 + 4 * (bias - 192);
  TILE_UNROLL
  for (int w = 0; w < N / 2; ++w) {
    const u32 word = from.words[w / pairs] ^ signs;
    const u32 pair = w % pairs;
    const u32 biased = is_nibble<S>
                           ? ptx::mask_and_set(ptx::permute_bytes(word, 0, pair * 0x1111), 0x00f0000f, 0x54006400)
                           : ptx::permute_bytes(word, 0x64, 0x4140 + pair * 0x0202);
    to.words[w] = ptx::sub_f16x2(biased, high_bias << 16 | (0x6400 + bias));
  }
}

}  // namespace tile::device
