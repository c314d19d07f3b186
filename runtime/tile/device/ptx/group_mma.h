// The `wgmma` instruction, for each width and type.
#pragma once

#include "tile/device/types.h"

namespace tile::device::ptx {

/// `shared` and `registers` say where the left operand is. `d` is this thread's N / 2 sums.
template <int N>
struct GroupMma;

// clang-format off
// The sums of a product of each width, as the instruction names them and as operands with the constraint `c`.
#define TILE_NAMES_8 "%0, %1, %2, %3"
#define TILE_NAMES_16 TILE_NAMES_8 ", %4, %5, %6, %7"
#define TILE_NAMES_32 TILE_NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define TILE_NAMES_64 TILE_NAMES_32 \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define TILE_NAMES_128 TILE_NAMES_64 \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define TILE_NAMES_256 TILE_NAMES_128 \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95" \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define TILE_SUMS_8(c, i) c(d[i]), c(d[(i) + 1]), c(d[(i) + 2]), c(d[(i) + 3])
#define TILE_SUMS_16(c, i) TILE_SUMS_8(c, i), TILE_SUMS_8(c, (i) + 4)
#define TILE_SUMS_32(c, i) TILE_SUMS_16(c, i), TILE_SUMS_16(c, (i) + 8)
#define TILE_SUMS_64(c, i) TILE_SUMS_32(c, i), TILE_SUMS_32(c, (i) + 16)
#define TILE_SUMS_128(c, i) TILE_SUMS_64(c, i), TILE_SUMS_64(c, (i) + 32)
#define TILE_SUMS_256(c, i) TILE_SUMS_128(c, i), TILE_SUMS_128(c, (i) + 64)

#define TILE_WGMMA(N, types, c, flag, operands, options, ...)                                             \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, " flag ", 0; wgmma.mma_async.sync.aligned.m64n" #N types   \
               " {" TILE_NAMES_##N "}, " operands ", p" options "; }"                                     \
               : TILE_SUMS_##N(c, 0) : "r"(static_cast<int>(accumulate)), __VA_ARGS__ : "memory");

#define TILE_WGMMA_BY_TYPE(N, flag, operands, transposes, ...)                                            \
  if constexpr (is_same<T, f16>) {                                                                        \
    TILE_WGMMA(N, "k16.f32.f16.f16", "+f", flag, operands, ", 1, 1, " transposes, __VA_ARGS__)            \
  } else if constexpr (is_same<T, bf16>) {                                                                \
    TILE_WGMMA(N, "k16.f32.bf16.bf16", "+f", flag, operands, ", 1, 1, " transposes, __VA_ARGS__)          \
  } else if constexpr (is_same<T, float>) {                                                               \
    TILE_WGMMA(N, "k8.f32.tf32.tf32", "+f", flag, operands, ", 1, 1", __VA_ARGS__)                        \
  } else if constexpr (is_same<T, f8e4m3>) {                                                              \
    TILE_WGMMA(N, "k32.f32.e4m3.e4m3", "+f", flag, operands, ", 1, 1", __VA_ARGS__)                       \
  } else if constexpr (is_same<T, f8e5m2>) {                                                              \
    TILE_WGMMA(N, "k32.f32.e5m2.e5m2", "+f", flag, operands, ", 1, 1", __VA_ARGS__)                       \
  } else if constexpr (is_same<T, i8>) {                                                                  \
    TILE_WGMMA(N, "k32.s32.s8.s8", "+r", flag, operands, "", __VA_ARGS__)                                 \
  } else {                                                                                                \
    TILE_WGMMA(N, "k32.s32.u8.u8", "+r", flag, operands, "", __VA_ARGS__)                                 \
  }

// in0 to in6 name the operands after the sums.
#define TILE_GROUP_MMA(N, in0, in1, in2, in3, in4, in5, in6)                                              \
  template <>                                                                                             \
  struct GroupMma<N> {                                                                                    \
    template <class T, bool TransposeA, bool TransposeB, class Sum>                                       \
    static TILE_DEVICE void shared(Sum* d, u64 a, u64 b, bool accumulate, Line) {                         \
      TILE_WGMMA_BY_TYPE(N, in0, in1 ", " in2, in3 ", " in4,                                              \
                         "l"(a), "l"(b), "n"(int{TransposeA}), "n"(int{TransposeB}))                      \
    }                                                                                                     \
    template <class T, bool TransposeB, class Sum, class Word>                                            \
    static TILE_DEVICE void registers(Sum* d, const Word* a, u64 b, bool accumulate, Line) {              \
      const u32 w[] = {to_bits(a[0]), to_bits(a[1]), to_bits(a[2]), to_bits(a[3])};                       \
      TILE_WGMMA_BY_TYPE(N, in0, "{" in1 ", " in2 ", " in3 ", " in4 "}, " in5, in6,                       \
                         "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]), "l"(b), "n"(int{TransposeB}))        \
    }                                                                                                     \
  };

TILE_GROUP_MMA(8,   "%4", "%5", "%6", "%7", "%8", "%9", "%10")
TILE_GROUP_MMA(16,  "%8", "%9", "%10", "%11", "%12", "%13", "%14")
TILE_GROUP_MMA(32,  "%16", "%17", "%18", "%19", "%20", "%21", "%22")
TILE_GROUP_MMA(64,  "%32", "%33", "%34", "%35", "%36", "%37", "%38")
TILE_GROUP_MMA(128, "%64", "%65", "%66", "%67", "%68", "%69", "%70")
TILE_GROUP_MMA(256, "%128", "%129", "%130", "%131", "%132", "%133", "%134")
// clang-format on

#undef TILE_GROUP_MMA
#undef TILE_WGMMA_BY_TYPE
#undef TILE_WGMMA
#undef TILE_NAMES_8
#undef TILE_NAMES_16
#undef TILE_NAMES_32
#undef TILE_NAMES_64
#undef TILE_NAMES_128
#undef TILE_NAMES_256
#undef TILE_SUMS_8
#undef TILE_SUMS_16
#undef TILE_SUMS_32
#undef TILE_SUMS_64
#undef TILE_SUMS_128
#undef TILE_SUMS_256

}  // namespace tile::device::ptx
