// Folds constants, merges common subexpressions, hoists what a loop does not change, and drops dead code.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Ensures: the kernel is in the canonical form of `Folder`, and every op contributes to an effect.
void simplify(ir::Kernel& kernel, PassContext& context);

/// Its last two steps. Both edit in place, so ids and the schedule stay good.
void hoist_invariants(ir::Kernel& kernel);
void remove_dead_code(ir::Kernel& kernel);

}  // namespace tile::passes
