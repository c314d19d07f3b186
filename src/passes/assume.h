// Chooses what a fast variant takes for granted about its scalar arguments, and the launch guards that check it.
#pragma once

#include "passes/context.h"

namespace tile::passes {

Expr program_count(const ir::Kernel& kernel);

/// Assumes that dimensions, the grid, and the scalars that indices are made of are small enough for 32-bit indices.
void assume_narrow_indices(const ir::Kernel& kernel, PassContext& context);

/// Needs: inferred masks. Where a pointer's offset is `rows * s0 + columns * s1`, assumes that the argument s1 is 1.
void assume_unit_strides(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
