// Lets each warp store its own rows of a result, with no barrier and little shared memory.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Where a block changes layout only to be stored, stores it from the layout that it has, through an outbox. Nothing
/// orders such a store with other accesses, so it must be the only one to its memory. Gives the most shared memory that
/// this takes.
int64_t use_outboxes(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
