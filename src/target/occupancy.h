// How many thread blocks of a kernel one multiprocessor holds at once.
#pragma once

#include <algorithm>
#include <string_view>

#include "target/target.h"

namespace tile {

struct Occupancy {
  int blocks = 0;
  int warps = 0;
  int most_warps = 0;
  std::string_view limit;  ///< "threads", "thread blocks", "shared memory" or "registers".
};

/// `registers` is for each thread, or 0 if that is not known.
inline Occupancy find_occupancy(const Target& target, int threads, int shared_bytes, int registers) {
  const auto rounded = [](int value, int unit) { return (value + unit - 1) / unit * unit; };
  const int warps = rounded(threads, 32) / 32;
  Occupancy result{target.resident_threads / 32 / warps, 0, target.resident_threads / 32, "threads"};
  const auto limit = [&result](int blocks, std::string_view name) {
    if (blocks < result.blocks) result = {blocks, 0, result.most_warps, name};
  };
  limit(target.resident_blocks, "thread blocks");
  const int reserved = target.sm >= 80 ? 1024 : 0;  // By the driver, for each thread block.
  const int taken = rounded(shared_bytes + reserved, target.sm >= 80 ? 128 : 256);
  if (taken > 0) limit((target.shared_bytes + reserved) / taken, "shared memory");
  // Each of four schedulers has 16,384 registers, and gives them to a warp in lots of 256.
  if (registers > 0) limit(4 * (16384 / rounded(32 * registers, 256)) / warps, "registers");
  result.warps = result.blocks * warps;
  return result;
}

}  // namespace tile
