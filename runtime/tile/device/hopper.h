// What only sm_90a has: barriers in shared memory, the copy engine (TMA), and products by warpgroups. A warpgroup is
// four warps, from a multiple of four.
//
// Boxes and products reach shared memory by another path than threads do, the asynchronous proxy. Between a thread's
// write (a store, a `copy_async` or an `init_barrier`) and their use of those bytes there must be a
// `fence_async_proxy`: in the writer before it signals, or in the user after it has waited.
//
// A swizzle of S bytes is for rows of S bytes, from a multiple of 8 * S: the byte at `address` lies at
// `address ^ (address >> 3 & (S - 16))`.
#pragma once

#include "tile/device/registers.h"

#if TILE_ON_GPU
#include "tile/device/ptx/hopper.h"
#else
#include "tile/emulator/twins/hopper.h"
#endif

namespace tile::device {

/// The warpgroup gives up registers, down to Count a thread. The kernel needs `__launch_bounds__(threads, blocks)`.
template <int Count>
TILE_DEVICE void shrink_registers(Line line = TILE_CALLER) {
  static_assert(Count >= 24 && Count <= 256 && Count % 8 == 0);
  ptx::shrink_registers<Count>(line);
}

/// The warpgroup waits until others have given up enough for it to have Count registers a thread.
template <int Count>
TILE_DEVICE void grow_registers(Line line = TILE_CALLER) {
  static_assert(Count >= 24 && Count <= 256 && Count % 8 == 0);
  ptx::grow_registers<Count>(line);
}

/// The reverse of `load_matrices`.
template <int Count, bool Transposed, class Registers>
TILE_DEVICE void store_matrices(u32 address, const Registers& registers, int at, Line line = TILE_CALLER) {
  constexpr int elements = Count * 32 / bit_width<ElementOf<Registers>>;
  ptx::store_matrices<Count, Transposed>(address, get_chunk<elements>(registers, at), line);
}

/// Makes 8 bytes a barrier. Each phase of it ends once `count` threads have arrived and the expected bytes have too.
TILE_DEVICE void init_barrier(u32 address, int count, Line line = TILE_CALLER) {
  ptx::init_barrier(address, count, line);
}

/// What this thread has done or has waited for comes before the end of the phase.
TILE_DEVICE void arrive(u32 barrier, Line line = TILE_CALLER) { ptx::arrive(barrier, line); }

/// The phase also needs `bytes` more from `load_box`.
TILE_DEVICE void expect_bytes(u32 barrier, int bytes, Line line = TILE_CALLER) {
  ptx::expect_bytes(barrier, bytes, line);
}

/// `expect_bytes`, then `arrive`.
TILE_DEVICE void arrive_expecting(u32 barrier, int bytes, Line line = TILE_CALLER) {
  ptx::arrive_expecting(barrier, bytes, line);
}

/// Makes one of the `count` arrivals once this thread's `copy_async`s so far have landed. It orders only those.
TILE_DEVICE void arrive_after_copies(u32 barrier, Line line = TILE_CALLER) { ptx::arrive_after_copies(barrier, line); }

/// Waits for the end of the phase whose number has this parity. On a new barrier, parity 1 does not wait.
TILE_DEVICE void wait_phase(u32 barrier, int parity, Line line = TILE_CALLER) {
  ptx::wait_phase(barrier, parity, line);
}

/// Whether `wait_phase` would not wait. If so, it orders what that would.
TILE_DEVICE bool is_phase_over(u32 barrier, int parity, Line line = TILE_CALLER) {
  return ptx::is_phase_over(barrier, parity, line);
}

using ptx::fence_async_proxy;

/// One thread starts a copy of the box from `start`, innermost axis first, with zeros for what is outside the tensor.
/// All of the box's bytes count at `barrier`. `address` is a multiple of 128, and `start[0]` one of 16 bytes.
template <int Rank>
TILE_DEVICE void load_box(u32 address, const TensorMap& map, u32 barrier, const int (&start)[Rank],
                          Line line = TILE_CALLER) {
  static_assert(Rank <= 5);
  ptx::load_box<Rank>(address, map, barrier, start, line);
}

/// The reverse, which drops what is past the tensor's end. No coordinate is negative, and the tensor's rows are
/// multiples of 16 bytes.
template <int Rank>
TILE_DEVICE void store_box(const TensorMap& map, u32 address, const int (&start)[Rank], Line line = TILE_CALLER) {
  static_assert(Rank <= 5);
  ptx::store_box<Rank>(map, address, start, line);
}

/// Closes the group of `store_box`es that this thread has started since the last one.
using ptx::commit_stores;

/// wait_stores<Pending>() waits until all but the newest Pending of this thread's groups have read their shared memory.
/// A thread must wait for all of them before it ends. Only later kernels are sure to see what they write.
using ptx::wait_stores;

/// An operand of a product in shared memory. Adding `bytes >> 4` moves its start. With S = SwizzleBytes, element i of
/// the M or N axis and k of the K axis is at these offsets before the swizzle, with k or i in bytes if it is
/// contiguous:
///
///   S        K contiguous                                      transposed
///   32-128   i/8 * stride + i%8 * S + k                        i/S * leading + i%S + k/8 * stride + k%8 * S
///   0        i/8 * stride + i%8 * 16 + k/16 * leading + k%16   i/16 * stride + i%16 + k/8 * leading + k%8 * 16
template <int SwizzleBytes>
TILE_DEVICE u64 describe(u32 address, u32 leading, u32 stride) {
  static_assert(SwizzleBytes == 0 || SwizzleBytes == 32 || SwizzleBytes == 64 || SwizzleBytes == 128);
  constexpr u32 mode = SwizzleBytes == 128 ? 1 : SwizzleBytes == 64 ? 2 : SwizzleBytes == 32 ? 3 : 0;
  return (ptx::operand_start(address) | leading >> 4 << 16) | static_cast<u64>(stride >> 4 | mode << 30) << 32;
}

template <int N, class T, bool Transposed, class Sum>
inline constexpr bool is_group_product = N >= 8 && N <= 256 && (N & (N - 1)) == 0 && (!Transposed || sizeof(T) == 2) &&
                                         (is_one_of<T, i8, u8>
                                              ? is_same<Sum, i32>
                                              : is_one_of<T, f16, bf16, float, f8e4m3, f8e5m2> && is_same<Sum, float>);

/// The warpgroup starts acc[64, N] = a[64, K] * b[K, N], plus acc if `accumulate`, where K is 32 bytes of T. A float is
/// cut to tf32. Warp w has rows from 16 * w, and its N / 2 sums from `c_at` are `mma`'s fragments, 8 columns after 8.
/// Until `wait_products`, nothing may write the operands, and only products of the same shape may touch the sums.
template <int N, class T, bool TransposeA, bool TransposeB, class Sum, int Size>
TILE_DEVICE void group_mma(Sum (&acc)[Size], int c_at, u64 a, u64 b, bool accumulate, Line line = TILE_CALLER) {
  static_assert(is_group_product < N, T, TransposeA || TransposeB, Sum > &&N / 2 <= Size);
  ptx::GroupMma<N>::template shared<T, TransposeA, TransposeB>(&acc[c_at], a, b, accumulate, line);
}

/// The same, with four words of `a` from `a_at` as `mma`'s fragment. They must stay in scope until `wait_products`.
template <int N, bool TransposeB, class Sum, int Size, class A>
TILE_DEVICE void group_mma_registers(Sum (&acc)[Size], int c_at, const A& a, int a_at, u64 b, bool accumulate,
                                     Line line = TILE_CALLER) {
  using T = ElementOf<A>;
  static_assert(is_group_product<N, T, TransposeB, Sum> && N / 2 <= Size);
  if constexpr (is_same<T, float>) {
    ptx::GroupMma<N>::template registers<T, TransposeB>(&acc[c_at], &a[a_at], b, accumulate, line);
  } else {
    ptx::GroupMma<N>::template registers<T, TransposeB>(&acc[c_at], &a.words[a_at / A::per_word], b, accumulate, line);
  }
}

/// Goes between other uses of registers and the products that take them, and before the first product.
TILE_DEVICE void fence_products(Line line = TILE_CALLER) { ptx::fence_products(line); }

/// Closes the group of products that the warpgroup has started since the last one.
TILE_DEVICE void commit_products(Line line = TILE_CALLER) { ptx::commit_products(line); }

/// Waits for all but the newest Pending groups. Any one thread may then tell others that their operands are free.
template <int Pending>
TILE_DEVICE void wait_products(Line line = TILE_CALLER) {
  ptx::wait_products<Pending>(line);
}

/// Keeps nvcc from moving uses of the registers past here: goes before `fence_products` and after `wait_products`.
template <class T, int N>
TILE_DEVICE void pin(T (&registers)[N]) {
  TILE_UNROLL
  for (int i = 0; i < N; ++i) ptx::pin(registers[i]);
}

template <class T, int N>
TILE_DEVICE void pin(Packed<T, N>& registers) {
  pin(registers.words);
}

}  // namespace tile::device
