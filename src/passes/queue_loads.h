// Lets a loop with no product keep several trips' loads in flight, for which registers have no room.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: `assign_layouts`. If 3 stages or more are named, in a kernel with no `dot`, each load that a loop could make
/// ahead, by asynchronous copies of 16 bytes, `is_staged`. `pipeline_loops` then gives it a ring.
void queue_loads(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
