// One launch of a pipeline while it is being fused: a call, or several that have become one kernel.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "fuse/refusal.h"
#include "fuse/space.h"

namespace tile::fuse {

/// The slots that a launch touches. An atomic both loads and stores.
struct Traffic {
  std::set<int> loads;
  std::set<int> stores;
  std::set<int> zeroed;  ///< Before anything else.

  void add(const ir::Kernel& kernel);
  std::set<int> written() const;
  std::set<int> all() const;
};

struct Stage {
  std::vector<int> calls;  ///< Numbers in the space, in order.
  int anchor = 0;          ///< The call whose grid and candidates it has.
  std::vector<Variant> variants;
  Traffic traffic;
  std::optional<Refusal> obstacle;  ///< What keeps it from fusing with anything. Then it may have no variants.
  std::vector<Fusion> fusions;
  std::vector<Declined> declined;  ///< With its producers.
};

/// A pair of slots, one from each set, that may overlap. With `distinct`, a slot does not count as overlapping itself.
std::optional<std::pair<int, int>> find_overlap(const Space& space, const std::set<int>& a, const std::set<int>& b,
                                                bool distinct = false);

/// Whether two launches must keep their order.
bool conflict(const Space& space, const Traffic& a, const Traffic& b);

/// Why one kernel cannot use both of two slots that may overlap, if it writes one.
Refusal overlap_refusal(const Space& space, std::pair<int, int> slots);

}  // namespace tile::fuse
