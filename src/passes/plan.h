// Makes the choices that concern the whole kernel: each `dot`'s instruction, the warps, and the order of the grid.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Ensures: `knobs.warps` is set, and the schedule has `products`, `chains_products` and `grid`. Edits no IR.
void plan(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
