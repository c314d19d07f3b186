// Arithmetic with the language's meaning: integers wrap, and each float operation rounds once and is never fused.
#pragma once

#include "tile/device/convert.h"

namespace tile::device {

// bf16 computes in float, which has over twice its precision, so rounding twice gives the same sum or product.

template <class T>
TILE_DEVICE T add(T a, T b) {
  if constexpr (is_same<T, bf16>) {
    return cast<T>(ptx::add(cast<float>(a), cast<float>(b)));
  } else if constexpr (is_float<T>) {
    return ptx::add(a, b);
  } else {
    return from_bits<T>(to_bits(a) + to_bits(b));
  }
}

template <class T>
TILE_DEVICE T sub(T a, T b) {
  if constexpr (is_same<T, bf16>) {
    return cast<T>(ptx::sub(cast<float>(a), cast<float>(b)));
  } else if constexpr (is_float<T>) {
    return ptx::sub(a, b);
  } else {
    return from_bits<T>(to_bits(a) - to_bits(b));
  }
}

template <class T>
TILE_DEVICE T mul(T a, T b) {
  if constexpr (is_same<T, bf16>) {
    return cast<T>(ptx::mul(cast<float>(a), cast<float>(b)));
  } else if constexpr (is_float<T>) {
    return ptx::mul(a, b);
  } else {
    return from_bits<T>(static_cast<Bits<T>>(to_bits(a) * to_bits(b)));
  }
}

/// a * b + c, rounded once.
template <class T>
TILE_DEVICE T fma(T a, T b, T c) {
  if constexpr (is_same<T, bf16> && TILE_SM < 80) {
    return cast<T>(ptx::fma_to_odd(cast<float>(a), cast<float>(b), cast<float>(c)));
  } else if constexpr (is_float<T>) {
    return ptx::fma(a, b, c);
  } else {
    return add(mul(a, b), c);
  }
}

template <class T>
TILE_DEVICE T neg(T a) {
  if constexpr (is_wide_float<T>) {
    return -a;
  } else if constexpr (is_float<T>) {
    return from_bits<T>(to_bits(a) ^ software::sign_bit<T>);
  } else {
    return sub(T{}, a);
  }
}

template <class T>
TILE_DEVICE T abs(T a) {
  if constexpr (is_same<T, float>) {
    return TILE_LIBC(fabsf)(a);
  } else if constexpr (is_same<T, double>) {
    return TILE_LIBC(fabs)(a);
  } else if constexpr (is_float<T>) {
    return from_bits<T>(to_bits(a) & ~software::sign_bit<T>);
  } else if constexpr (is_signed<T>) {
    return a < 0 ? neg(a) : a;
  } else {
    return a;
  }
}

/// These two ignore a NaN, unless both operands are one.
TILE_DEVICE float max_number(float a, float b) { return TILE_LIBC(fmaxf)(a, b); }
TILE_DEVICE float min_number(float a, float b) { return TILE_LIBC(fminf)(a, b); }

/// Whether either is NaN.
using ptx::unordered;

namespace detail {

template <bool Larger, class T>
TILE_DEVICE T extreme(T a, T b) {
  if constexpr (ptx::has_extreme<T>) {
    return ptx::extreme<Larger>(a, b);
  } else if constexpr (is_same<T, float>) {
    return unordered(a, b) ? nan<float>() : Larger ? max_number(a, b) : min_number(a, b);
  } else {
    const auto x = to_native(a);
    const auto y = to_native(b);
    return (Larger ? x > y : x < y) || (is_float<T> && x != x) ? a : b;  // NOLINT(misc-redundant-expression)
  }
}

}  // namespace detail

/// These two propagate NaN.
template <class T>
TILE_DEVICE T maximum(T a, T b) {
  return detail::extreme<true>(a, b);
}

template <class T>
TILE_DEVICE T minimum(T a, T b) {
  return detail::extreme<false>(a, b);
}

/// Integers round down, and x / 0 is 0.
template <class T>
TILE_DEVICE T div(T a, T b) {
  if constexpr (is_float<T>) {
    return ptx::div(a, b);
  } else if constexpr (is_signed<T>) {
    if (b == 0 || b == -1) return mul(a, b);  // C++ leaves the lowest number divided by -1 undefined.
    return static_cast<T>(a / b - (a % b != 0 && (a < 0) != (b < 0)));
  } else {
    return b == 0 ? T{} : static_cast<T>(a / b);
  }
}

/// Has the divisor's sign. For integers, x % 0 is 0.
template <class T>
TILE_DEVICE T mod(T a, T b) {
  if constexpr (is_float<T>) {
    const T rest = static_cast<T>(TILE_LIBC(fmod)(static_cast<double>(a), static_cast<double>(b)));
    if (rest == 0) return b < 0 ? -T{} : T{};
    return (rest < 0) != (b < 0) ? add(rest, b) : rest;
  } else {
    return b == 0 ? T{} : sub(a, mul(div(a, b), b));
  }
}

/// Rounds up. x / 0 is 0.
template <class T>
TILE_DEVICE T cdiv(T a, T b) {
  return add(div(a, b), static_cast<T>(mod(a, b) != 0));
}

/// The high half of the full product.
template <class T>
TILE_DEVICE T mulhi(T a, T b) {
  if constexpr (sizeof(T) == 8) {
    return ptx::mulhi(static_cast<Widened<T>>(a), static_cast<Widened<T>>(b));
  } else {
    using Product = Choose<sizeof(T) == 4, Choose<is_signed<T>, i64, u64>, Widened<T>>;
    return static_cast<T>(static_cast<Product>(a) * static_cast<Product>(b) >> bit_width<T>);
  }
}

template <class T>
TILE_DEVICE T popcount(T a) {
  return static_cast<T>(ptx::popcount(to_bits(a)));
}

/// A count that is negative, or the width or more, shifts every bit out.
template <class T>
TILE_DEVICE T shl(T a, i64 count) {
  return static_cast<u64>(count) < bit_width<T> ? from_bits<T>(to_bits(a) << count) : T{};
}

template <class T>
TILE_DEVICE T shr(T a, i64 count) {
  if (static_cast<u64>(count) < bit_width<T>) return static_cast<T>(a >> count);
  return is_signed<T> ? static_cast<T>(a >> (bit_width<T> - 1)) : T{};
}

/// 1 for anything below 2. Wraps.
template <class T>
TILE_DEVICE T next_pow2(T a) {
  return a < 2 ? T{1} : shl(T{1}, 64 - ptx::leading_zeros(to_bits(a) - 1));
}

// Each of these works on both halves of a word of a Packed<f16>.

template <class T>
TILE_DEVICE u32 add2(u32 a, u32 b) {
  static_assert(is_same<T, f16>);
  return ptx::add_f16x2(a, b);
}

template <class T>
TILE_DEVICE u32 sub2(u32 a, u32 b) {
  static_assert(is_same<T, f16>);
  return ptx::sub_f16x2(a, b);
}

template <class T>
TILE_DEVICE u32 mul2(u32 a, u32 b) {
  static_assert(is_same<T, f16>);
  return ptx::mul_f16x2(a, b);
}

template <class T>
TILE_DEVICE u32 fma2(u32 a, u32 b, u32 c) {
  static_assert(is_same<T, f16>);
  return ptx::fma_f16x2(a, b, c);
}

}  // namespace tile::device
