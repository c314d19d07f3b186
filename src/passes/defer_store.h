// Keeps the tensor cores busy while a result is stored, by storing it under the next program's products.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: `overlap_products`. Picks a store that the copy engine makes, after a loop that only accumulates, if there
/// are registers for its block beside the sums. Ensures: each trip of that loop has a `drain` of one box, and one of
/// the rest follows the loop, so nothing is left when the store is reached again.
void defer_store(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
