// Who a thread is, and how it meets the others. Grids and thread blocks are one-dimensional.
#pragma once

#include "tile/device/registers.h"

namespace tile::device {

using ptx::block_count;
using ptx::block_id;
using ptx::thread_id;

/// From sm_90, a kernel that begins with this may be launched while the one before it is still ending.
using ptx::await_earlier_kernel;

/// Waits for every thread of the block, and orders their memory accesses. All must reach the same call.
TILE_DEVICE void barrier(Line line = TILE_CALLER) { ptx::barrier(line); }

/// The same for the 32 threads of a warp.
TILE_DEVICE void warp_barrier(Line line = TILE_CALLER) { ptx::warp_barrier(line); }

/// Waits until `threads` threads, in whole warps, have come to barrier `id` (1 to 15) or have signalled it, and orders
/// their memory accesses.
TILE_DEVICE void barrier_among(int id, int threads, Line line = TILE_CALLER) { ptx::barrier_among(id, threads, line); }

/// Counts this warp among the `threads` of barrier `id`, and goes on.
TILE_DEVICE void signal_barrier(int id, int threads, Line line = TILE_CALLER) {
  ptx::signal_barrier(id, threads, line);
}

/// The `value` of lane `lane` % 32. The whole warp takes part. It does not order memory.
template <class T>
TILE_DEVICE T shuffle(T value, int lane, Line line = TILE_CALLER) {
  auto chunk = to_chunk(value);
  TILE_UNROLL
  for (u32& word : chunk.words) word = ptx::shuffle(word, lane, line);
  return from_words<T>(chunk.words);
}

/// The `value` of the lane whose number is this one's XOR `lane_mask`.
template <class T>
TILE_DEVICE T shuffle_xor(T value, int lane_mask, Line line = TILE_CALLER) {
  auto chunk = to_chunk(value);
  TILE_UNROLL
  for (u32& word : chunk.words) word = ptx::shuffle_xor(word, lane_mask, line);
  return from_words<T>(chunk.words);
}

}  // namespace tile::device
