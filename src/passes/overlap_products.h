// Leaves warpgroup products running while the warps go on with other work.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Whether all that the loop does with products is to add them to cells that it leaves alone otherwise.
bool only_accumulates(const ir::Kernel& kernel, const Schedule& schedule,
                      const IdMap<ir::ValueId, std::vector<ir::OpId>>& users, ir::OpId loop);

/// Needs: `assign_roles` and `pipeline_loops`. In a loop that only accumulates, each trip's products run until the next
/// trip has started its own. In a loop where arithmetic stands between one product and a second that accumulates, the
/// second moves to the next trip and runs under that arithmetic, and two warpgroups take turns to start theirs.
/// In any other loop, a product runs until an op needs it or the trip ends. Under a lone one, the trip waits for the
/// next one's operands.
void overlap_products(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
