// Host twins of tile/device/ptx/numbers.h. They need -ffp-contract=off, so that the host fuses nothing either.
#pragma once

#include "tile/device/small_floats.h"

namespace tile::device::ptx {

using software::narrow;
using software::widen;

template <class T>
inline constexpr bool has_narrow = true;

template <class T>
u32 narrow_pair(float low, float high) {
  return to_bits(narrow<T>(low)) | to_bits(narrow<T>(high)) << 16;
}

inline f16 low_half(u32 word) { return from_bits<f16>(word); }
inline f16 high_half(u32 word) { return from_bits<f16>(word >> 16); }
inline u32 join_halves(f16 low, f16 high) { return to_bits(low) | to_bits(high) << 16; }

// float has over twice the precision of f16, so rounding twice gives the same result.
#define TILE_ROUNDED(name, op)                                                            \
  inline float name(float a, float b) { return a op b; }                                  \
  inline double name(double a, double b) { return a op b; }                               \
  inline f16 name(f16 a, f16 b) { return narrow<f16>(widen(a) op widen(b)); }             \
  inline u32 name##_f16x2(u32 a, u32 b) {                                                 \
    return join_halves(name(low_half(a), low_half(b)), name(high_half(a), high_half(b))); \
  }

TILE_ROUNDED(add, +)
TILE_ROUNDED(sub, -)
TILE_ROUNDED(mul, *)
#undef TILE_ROUNDED

inline float div(float a, float b) { return a / b; }
inline double div(double a, double b) { return a / b; }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline double sqrt(double x) { return __builtin_sqrt(x); }
inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

inline float fma_to_odd(float a, float b, float c) {
  const double product = static_cast<double>(a) * b;  // Exact, as is `lost`.
  const double sum = product + c;
  const double added = sum - product;
  const double lost = (product - (sum - added)) + (c - added);
  const auto nearest = static_cast<float>(sum);
  const double error = (sum - nearest) + lost;
  if (error == 0 || error != error || (to_bits(nearest) & 1) != 0) return nearest;
  return __builtin_nextafterf(nearest, error > 0 ? infinity<float>() : -infinity<float>());
}

inline f16 fma(f16 a, f16 b, f16 c) { return narrow<f16>(fma_to_odd(widen(a), widen(b), widen(c))); }

inline u32 fma_f16x2(u32 a, u32 b, u32 c) {
  return join_halves(fma(low_half(a), low_half(b), low_half(c)), fma(high_half(a), high_half(b), high_half(c)));
}

inline bool unordered(float a, float b) { return __builtin_isunordered(a, b); }

template <class T>
inline constexpr bool has_extreme = false;
template <bool Larger, class T>
T extreme(T a, T b);

inline float flush_subnormal(float x) { return __builtin_fabsf(x) < 0x1p-126F ? __builtin_copysignf(0.0F, x) : x; }

// These flush what the hardware flushes, but do not copy its rounding errors.
inline float approximate_reciprocal(float x) { return flush_subnormal(1 / flush_subnormal(x)); }
inline float approximate_sqrt(float x) { return sqrt(flush_subnormal(x)); }
inline float approximate_rsqrt(float x) { return 1 / approximate_sqrt(x); }
inline float approximate_exp2(float x) { return flush_subnormal(__builtin_exp2f(x)); }
inline float approximate_log2(float x) { return __builtin_log2f(x); }
inline float approximate_sin(float x) { return __builtin_sinf(flush_subnormal(x)); }
inline float approximate_cos(float x) { return __builtin_cosf(x); }

inline float to_tf32(float value) {
  return value != value ? nan<float>() : from_bits<float>((to_bits(value) + 0x1000) & ~0x1fffU);
}

template <class Integer, class Float>
Integer truncate(Float x) {
  constexpr auto highest = static_cast<Integer>(~Bits<Integer>{0} >> (is_signed<Integer> ? 1 : 0));
  constexpr Integer lowest = ~highest;
  if (x <= static_cast<Float>(lowest)) return lowest;
  return x >= static_cast<Float>(highest) ? highest : static_cast<Integer>(x);
}

inline i64 mulhi(i64 a, i64 b) { return static_cast<i64>(static_cast<__int128_t>(a) * b >> 64); }
inline u64 mulhi(u64 a, u64 b) { return static_cast<u64>(static_cast<__uint128_t>(a) * b >> 64); }
inline int popcount(u64 bits) { return __builtin_popcountll(bits); }
inline int leading_zeros(u64 bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }

inline u32 funnel_shift(u32 low, u32 high, int count) {
  return static_cast<u32>((u64{high} << 32 | low) >> (count & 31));
}

inline u32 permute_bytes(u32 low, u32 high, u32 selector) {
  const u64 bytes = u64{high} << 32 | low;
  u32 result = 0;
  for (int i = 0; i < 4; ++i) result |= static_cast<u32>(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline u32 mask_and_set(u32 bits, u32 mask, u32 set) { return (bits & mask) | set; }

}  // namespace tile::device::ptx
