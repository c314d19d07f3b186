// Runs a kernel inside another's programs, on that one's tiles or rows.
//
//   grid m in tiles(M, 4);                   in a host with      let v = h[r, none, :];
//   let v = h[m, :];                         `grid r in 0..M`    y[r, none, :] = v / sum(v, axis = 1, keepdims = true);
//   y[m, :] = v / sum(v, axis = 1, keepdims = true);
#pragma once

#include <vector>

#include "fuse/tiling.h"

namespace tile::fuse {

/// One of the guest's lines, and the host's that it becomes.
struct Match {
  Line guest;
  Line host;  ///< Its `value` and `start` can be used where the guest goes.
};

/// Appends the whole kernel. Each axis of its grid must have a match.
void retile(const Survey& guest, const Tiling& tiling, const std::vector<Match>& matches, ir::Builder& out);

}  // namespace tile::fuse
