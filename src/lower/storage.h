// Decides which values get variables of their own, which are written out where they are used, and which share.
#pragma once

#include "passes/context.h"
#include "passes/nesting.h"

namespace tile::lower {

struct Storage {
  passes::Nesting nesting;

  /// Computed where it is used. An inlined `read` names its cell.
  IdMap<ir::ValueId, bool> inlined;

  /// For a `dot`, the cell or the earlier product whose registers it accumulates in.
  IdMap<ir::ValueId, ir::ValueId> home;

  /// A `where` that only fills masked lanes, and is skipped when its block has none.
  IdMap<ir::ValueId, bool> patches;

  /// An inlined `where` that only keeps masked lanes out of a reduction, which skips them instead.
  IdMap<ir::ValueId, bool> skips;

  /// For a reduction, the narrow loads whose wide forms are computed again after it.
  IdMap<ir::OpId, std::vector<ir::ValueId>> refreshed;

  IdMap<ir::ValueId, std::vector<ir::OpId>> users;
};

Storage plan_storage(const ir::Kernel& kernel, const passes::Schedule& schedule, const passes::Facts& facts);

/// A cast of 4- or 8-bit integers to f16, less a small whole number, which is done for a whole array at once.
struct Widening {
  ir::ValueId source;
  int zero = 0;
};

std::optional<Widening> widening_of(const ir::Kernel& kernel, const ir::Op& op);

/// Whether the op is `a * erf(x) + a`, and is only rounded to 16 bits or fewer. The last bits of a small `erf` are then
/// of no use, and they are a third of its cost.
bool scales_one_plus_erf(const ir::Kernel& kernel, const Storage& storage, const ir::Op& op);

/// For a test that changes steadily along each axis, the position in a block of `shape`, among those that `steps`
/// reach, where it fails first. If it holds there, it holds in all of them. With `may_wrap`, that is so only if
/// neither of its sides wraps within the block.
std::optional<layout::Step> hardest_position(const passes::Facts& facts, ir::ValueId test, const ir::Shape& shape,
                                             layout::Step steps, bool may_wrap = false);

}  // namespace tile::lower
