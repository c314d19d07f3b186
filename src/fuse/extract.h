// Takes a fused stage out of its space, and makes it a kernel like any other.
#pragma once

#include <vector>

#include "fuse/stage.h"

namespace tile::fuse {

struct Extracted {
  sema::Instance instance;          ///< Its candidates have no recipes yet, and its signature no name.
  std::vector<ir::Kernel> kernels;  ///< One for each candidate, with no signature yet.
  std::vector<Apart> apart;         ///< Likewise, or else none at all.
  std::vector<sema::CallArgument> arguments;
};

/// Parameters and dimensions take the names that the callees gave them, since the code quotes the callees' source.
Extracted extract(const Space& space, const Stage& stage);

}  // namespace tile::fuse
