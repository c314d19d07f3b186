// Gives each way through a pipeline's `if`s its own copy of the calls, so that none stands between two others.
//
//   if M == 1 { gemv(x, w, h); } else { gemm(x, w, h); }   =>   if M == 1 { gemv(x, w, h); gelu(h, y); }
//   gelu(h, y);                                                 else { gemm(x, w, h); gelu(h, y); }
#pragma once

#include <vector>

#include "sema/program.h"

namespace tile::fuse {

/// Calls that follow one another, and have one condition.
struct Run {
  std::vector<sema::Call> calls;
  std::vector<int> origins;  ///< The number of each in the pipeline.
};

struct Runs {
  std::vector<Run> all;
  bool are_exclusive = false;  ///< A launch makes at most one of them.
};

/// Where there are too many ways through, the calls stay as they are written.
Runs split_into_runs(const sema::Instance& pipeline);

}  // namespace tile::fuse
