// Shares a long loop of sums among several programs, for grids that are too small to fill the device.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.h"

namespace tile::passes {

/// An outermost `for` that only adds into variables, with no effect before it or in it.
struct SummingLoop {
  size_t position = 0;  ///< In the kernel's body.
  std::vector<ir::ValueId> sums;
  /// How many terms its product adds into each sum, if it has a product and a launch can tell.
  std::optional<Expr> depth;
};

/// Needs: presence.
std::optional<SummingLoop> find_summing_loop(const ir::Kernel& kernel);

struct SplitLoop {
  std::vector<Param> temps;  ///< One for each sum, numbered after the parameters in both kernels.
  ir::Kernel partial;        ///< Runs a share of the trips, which its last grid axis picks, and stores the sums.
  ir::Kernel finish;         ///< Adds the shares, always in the same order, and runs what followed the loop.
};

/// Where the lanes of what follows the loop never meet, `finish` takes a few rows in each program.
SplitLoop split_loop(const ir::Kernel& kernel, const SummingLoop& loop, const Expr& splits);

}  // namespace tile::passes
