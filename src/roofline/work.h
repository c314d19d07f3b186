// Counts a launch's bytes and operations from block IR, in a time that does not depend on its sizes.
#pragma once

#include <array>

#include "ir/ir.h"
#include "target/cards.h"
#include "tile/core/bind.h"

namespace tile::roofline {

/// Padding and masked lanes count for nothing.
struct Work {
  /// What must cross the memory bus even with a perfect cache: for each tensor, what is loaded and what is stored, each
  /// up to its size.
  double bytes = 0;
  double accesses = 0;                           ///< Elements loaded or stored, however often.
  std::array<double, pipe_count> products = {};  ///< Of `dot`s, at 2 for each multiply-add.
  std::array<double, pipe_count> others = {};    ///< Arithmetic on floats. A fused multiply-add is 2, and all else 1.
  bool depends_on_data = false;  ///< If so, such a loop counts one trip, and such an `if` half of each side.

  /// What a rate is quoted for. As is usual, that is the products alone if there are any.
  double operations() const;

  Work& operator+=(const Work& other);
};

/// A long grid axis or loop is sampled at both ends and in symmetric pairs between. That is exact for ragged edges, and
/// for work that grows evenly, as a causal loop's does.
Work count_work(const ir::Kernel& kernel, const BoundArguments& arguments);

}  // namespace tile::roofline
