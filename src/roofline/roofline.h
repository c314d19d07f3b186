// The least time that a GPU could take for some work, from its peak rates.
#pragma once

#include <string>

#include "roofline/work.h"

namespace tile::roofline {

struct Peaks {
  std::string gpu;
  double bytes = 0;                                ///< A second.
  std::array<double, pipe_count> operations = {};  ///< A second; 0 where it has no such unit.
  bool estimated = false;                          ///< Scaled from another card's, by multiprocessors and clock.

  static Peaks of(const Card& card);
};

/// Memory, tensor cores and plain arithmetic are taken to overlap perfectly.
struct Bound {
  double memory_seconds = 0;
  double compute_seconds = 0;

  Bound() = default;
  Bound(const Work& work, const Peaks& peaks);

  bool is_memory() const { return memory_seconds >= compute_seconds; }
  double seconds() const { return is_memory() ? memory_seconds : compute_seconds; }
  const char* name() const { return is_memory() ? "memory" : "compute"; }
};

}  // namespace tile::roofline
