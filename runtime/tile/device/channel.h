// A queue of slots in shared memory, which one thread has the copy engine fill and whole warps read.
#pragma once

#include "tile/device/hopper.h"
#include "tile/device/shared_memory.h"
#include "tile/device/threads.h"

namespace tile::device {

/// Each thread keeps its own place in the queue. Slots are filled, received and freed in the same order.
template <int Slots>
struct Channel {
  u32 barriers;  ///< 24 bytes for each slot. Two barriers say that it is full and that it is free; the rest holds
                 ///< places.
  int next = 0;
  int lap = 0;
  int held = 0;
  bool is_known_full = false;  ///< The next slot.

  /// One thread does this, before a `fence_async_proxy` and a barrier.
  TILE_DEVICE void init(int reading_warps, Line line = TILE_CALLER) const {
    for (int slot = 0; slot < Slots; ++slot) {
      init_barrier(full(slot), 1, line);
      init_barrier(emptied(slot), reading_warps, line);
    }
  }

  TILE_DEVICE u32 full(int slot) const { return barriers + 16 * slot; }
  TILE_DEVICE u32 emptied(int slot) const { return full(slot) + 8; }

  /// The producer waits until the next slot is free. It must then make one arrival at `full`.
  TILE_DEVICE int reserve(Line line = TILE_CALLER) {
    wait_phase(emptied(next), lap ^ 1, line);
    return advance();
  }

  /// A reader waits until the next slot is full.
  TILE_DEVICE int receive(Line line = TILE_CALLER) {
    if (!is_known_full) await_next(line);
    is_known_full = false;
    return take();
  }

  /// Spares the next `receive` its look at the barrier, if the slot is full already.
  TILE_DEVICE void glance(Line line = TILE_CALLER) { is_known_full = is_phase_over(full(next), lap, line); }

  /// The two halves of `receive`.
  TILE_DEVICE void await_next(Line line = TILE_CALLER) const { wait_phase(full(next), lap, line); }

  TILE_DEVICE int take() {
    ++held;
    return advance();
  }

  /// The warp frees its oldest slot, if it holds more than `count`. It holds at most one more. Since they read it, its
  /// lanes must have met, at a `warp_barrier` or a `wait_products`.
  TILE_DEVICE void keep(int count, Line line = TILE_CALLER) {
    const int oldest = next - count - 1;
    if (held > count && thread_id() % 32 == 0) arrive(emptied(oldest < 0 ? oldest + Slots : oldest), line);
    held = count;
  }

  /// Two teams of readers take turns. One thread leaves its place for the other team, before the barrier between them.
  TILE_DEVICE void leave_place(int team, Line line = TILE_CALLER) const {
    write_shared(full(Slots) + 4 * team, 2 * next + lap, line);
  }

  TILE_DEVICE void take_place(int team, Line line = TILE_CALLER) {
    const int place = shuffle(read_shared<int>(full(Slots) + 4 * team, line), 0, line);  // So that it is uniform.
    next = place >> 1;
    lap = place & 1;
  }

  TILE_DEVICE int advance() {
    const int slot = next++;
    if (next == Slots) {
      next = 0;
      lap ^= 1;
    }
    return slot;
  }
};

}  // namespace tile::device
