// Groups a run of calls into launches: each is fused with its producers for as long as one will have it.
#pragma once

#include <set>
#include <vector>

#include "fuse/stage.h"

namespace tile::fuse {

/// What the pipeline's other calls do, by the numbers of its parameters and temps.
struct Outside {
  std::set<int> written_before;
  std::set<int> used_after;
};

/// Takes a stage for each of the space's calls, and gives the launches in an order that keeps their meaning.
std::vector<Stage> group(const Space& space, std::vector<Stage> stages, const Outside& outside);

}  // namespace tile::fuse
