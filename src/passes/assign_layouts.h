// Picks which thread holds which element of each block.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Products pin their results' layouts. Then the largest access that has none takes a coalesced one, and so on. Each
/// choice spreads through every op that keeps lanes together.
/// Needs: `plan` and `find_alignment`. Ensures: every block but a formula has a layout, and every op on blocks a frame.
/// They may still disagree, which `insert_conversions` settles. Edits no IR.
void assign_layouts(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
