// Spells the ops that have no code of their own in terms of those that do.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Ensures: there is no `arange`, `tile`, argmax or argmin, no access to bool memory, no `assert` unless it was asked
/// for, and no `dot` of a storage type that the target has no instruction for.
///   %m = tile %start, %hi   =>   %i = iota %start
///                                %m = only %i, (lt %i, %hi)
void expand(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
