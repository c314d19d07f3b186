// Matrix products on the tensor cores.
#pragma once

#include "tile/device/registers.h"

namespace tile::device {

/// The warp adds a[M, K] * b[K, N] to acc[M, N]. Each fragment is consecutive elements from its index, in PTX's order.
///
///   operands         accumulator    shapes
///   f16              float or f16   16x8x8; 16x8x16 from sm_80
///   bf16             float          16x8x8 and 16x8x16, from sm_80
///   float, as tf32   float          16x8x8 from sm_80
///   i8, u8           i32            8x8x16; 16x8x32 from sm_80
///   i4, u4           i32            8x8x32; 16x8x64 from sm_80
///   f8e4m3, f8e5m2   float          16x8x32 from sm_89
template <int M, int N, int K, class C, class A, class B>
TILE_DEVICE void mma(C& acc, int c_at, const A& a, int a_at, const B& b, int b_at, Line line = TILE_CALLER) {
  static_assert(N == 8 && is_same<ElementOf<A>, ElementOf<B>>);
  auto sum = get_chunk<M * N / 32>(acc, c_at);
  ptx::Mma<M, K, ElementOf<A>, ElementOf<C>>::run(sum.words, get_chunk<M * K / 32>(a, a_at).words,
                                                  get_chunk<K * N / 32>(b, b_at).words, line);
  set_chunk<M * N / 32>(acc, c_at, sum);
}

/// Rounds to 10 mantissa bits, ties away from zero; sm_80 and later. `mma` itself would cut the other bits off.
using ptx::to_tf32;

}  // namespace tile::device
