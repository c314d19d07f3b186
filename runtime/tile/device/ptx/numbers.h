// The instructions that compute. CUDA's intrinsic is used where there is one, since constants then still fold.
#pragma once

#include "tile/device/types.h"

namespace tile::device::ptx {

// An operation that names its rounding is never fused with another.
#define TILE_ROUNDED(name)                                                      \
  TILE_DEVICE float name(float a, float b) { return __f##name##_rn(a, b); }     \
  TILE_DEVICE double name(double a, double b) { return __d##name##_rn(a, b); }  \
  TILE_DEVICE f16 name(f16 a, f16 b) {                                          \
    asm(#name ".rn.f16 %0, %1, %2;" : "=h"(a.bits) : "h"(a.bits), "h"(b.bits)); \
    return a;                                                                   \
  }                                                                             \
  TILE_DEVICE u32 name##_f16x2(u32 a, u32 b) {                                  \
    asm(#name ".rn.f16x2 %0, %1, %2;" : "=r"(a) : "r"(a), "r"(b));              \
    return a;                                                                   \
  }

TILE_ROUNDED(add)
TILE_ROUNDED(sub)
TILE_ROUNDED(mul)
#undef TILE_ROUNDED

TILE_DEVICE float div(float a, float b) { return __fdiv_rn(a, b); }
TILE_DEVICE double div(double a, double b) { return __ddiv_rn(a, b); }
TILE_DEVICE float sqrt(float x) { return __fsqrt_rn(x); }
TILE_DEVICE double sqrt(double x) { return __dsqrt_rn(x); }
TILE_DEVICE float fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TILE_DEVICE double fma(double a, double b, double c) { return __fma_rn(a, b, c); }

TILE_DEVICE f16 fma(f16 a, f16 b, f16 c) {
  asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(c.bits) : "h"(a.bits), "h"(b.bits), "h"(c.bits));
  return c;
}

/// sm_80 and later.
TILE_DEVICE bf16 fma(bf16 a, bf16 b, bf16 c) {
  asm("fma.rn.bf16 %0, %1, %2, %3;" : "=h"(c.bits) : "h"(a.bits), "h"(b.bits), "h"(c.bits));
  return c;
}

TILE_DEVICE u32 fma_f16x2(u32 a, u32 b, u32 c) {
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(c) : "r"(a), "r"(b), "r"(c));
  return c;
}

/// a * b + c if that is a float, and otherwise whichever neighbour of it has its last bit set.
TILE_DEVICE float fma_to_odd(float a, float b, float c) {
  const float down = __fmaf_rd(a, b, c);
  return (to_bits(down) & 1) != 0 ? down : __fmaf_ru(a, b, c);
}

TILE_DEVICE bool unordered(float a, float b) { return a != a || b != b; }

template <class T>
inline constexpr bool has_extreme = TILE_SM >= 80 && is_one_of<T, float, f16, bf16>;

/// The larger or the smaller, or NaN if either is.
template <bool Larger, class T>
TILE_DEVICE T extreme(T a, T b) {
#define TILE_EXTREME(type, kind, x, y)                                    \
  if constexpr (Larger) {                                                 \
    asm("max.NaN." type " %0, %1, %2;" : "=" kind(x) : kind(x), kind(y)); \
  } else {                                                                \
    asm("min.NaN." type " %0, %1, %2;" : "=" kind(x) : kind(x), kind(y)); \
  }
  if constexpr (is_same<T, float>) {
    TILE_EXTREME("f32", "f", a, b)
  } else if constexpr (is_same<T, f16>) {
    TILE_EXTREME("f16", "h", a.bits, b.bits)
  } else {
    TILE_EXTREME("bf16", "h", a.bits, b.bits)
  }
#undef TILE_EXTREME
  return a;
}

#define TILE_APPROXIMATE(name, opcode)             \
  TILE_DEVICE float approximate_##name(float x) {  \
    asm(opcode ".f32 %0, %1;" : "=f"(x) : "f"(x)); \
    return x;                                      \
  }

TILE_APPROXIMATE(reciprocal, "rcp.approx.ftz")
TILE_APPROXIMATE(sqrt, "sqrt.approx.ftz")
TILE_APPROXIMATE(rsqrt, "rsqrt.approx.ftz")
TILE_APPROXIMATE(exp2, "ex2.approx.ftz")
TILE_APPROXIMATE(log2, "lg2.approx")
TILE_APPROXIMATE(sin, "sin.approx.ftz")
TILE_APPROXIMATE(cos, "cos.approx.ftz")
#undef TILE_APPROXIMATE

TILE_DEVICE float widen(f16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

template <class T>
inline constexpr bool has_narrow = is_same<T, f16> || TILE_SM >= (is_same<T, bf16> ? 80 : 89);

template <class T>
TILE_DEVICE T narrow(float value) {
  u16 bits;
  if constexpr (is_same<T, f16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else if constexpr (is_same<T, bf16>) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  } else if constexpr (is_same<T, f8e4m3>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0F), "f"(value));
  } else {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(0.0F), "f"(value));
  }
  return from_bits<T>(bits);
}

template <class T>
TILE_DEVICE u32 narrow_pair(float low, float high) {
  u32 word;
  if constexpr (is_same<T, bf16>) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else if constexpr (TILE_SM >= 80) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(narrow<T>(low).bits), "h"(narrow<T>(high).bits));
  }
  return word;
}

TILE_DEVICE float to_tf32(float value) {
  u32 bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return from_bits<float>(bits);
}

/// Rounds a float or a double that is not NaN toward zero, and saturates.
template <class Integer, class Float>
TILE_DEVICE Integer truncate(Float x) {
  constexpr bool single = is_same<Float, float>;
  if constexpr (is_same<Integer, i32>) {
    return single ? __float2int_rz(x) : __double2int_rz(x);
  } else if constexpr (is_same<Integer, u32>) {
    return single ? __float2uint_rz(x) : __double2uint_rz(x);
  } else if constexpr (is_same<Integer, i64>) {
    return single ? __float2ll_rz(x) : __double2ll_rz(x);
  } else {
    return single ? __float2ull_rz(x) : __double2ull_rz(x);
  }
}

TILE_DEVICE i64 mulhi(i64 a, i64 b) { return __mul64hi(a, b); }
TILE_DEVICE u64 mulhi(u64 a, u64 b) { return __umul64hi(a, b); }
TILE_DEVICE int popcount(u32 bits) { return __popc(bits); }
TILE_DEVICE int popcount(u64 bits) { return __popcll(bits); }
TILE_DEVICE int leading_zeros(u64 bits) { return __clzll(static_cast<i64>(bits)); }

/// The low word of `high`:`low` shifted right by `count` % 32.
TILE_DEVICE u32 funnel_shift(u32 low, u32 high, int count) { return __funnelshift_r(low, high, count); }

/// Each of the four low hexadecimal digits of `selector` picks a byte of `high`:`low`.
TILE_DEVICE u32 permute_bytes(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }

/// (bits & mask) | set. Left to itself, the compiler spends an instruction on each constant.
TILE_DEVICE u32 mask_and_set(u32 bits, u32 mask, u32 set) {
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(bits) : "r"(bits), "r"(mask), "r"(set));
  return bits;
}

}  // namespace tile::device::ptx
