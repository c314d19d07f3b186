// Makes it safe to step a loop's counter past its end, as the loop itself does once, and loading ahead several times.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: `infer_masks`. Ensures: each `for` has a step that is a constant or positive, and a counter that is many
/// steps from wrapping. Where ranges do not show that, the loop counts its trips instead.
void tame_loops(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
