// Remarks on what the passes have left: masks, scattered accesses, staged operands and large variables.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Changes nothing but `context.remarks`. An access in a loop is a cliff if it is known to use at most a quarter of
/// each sector, and such accesses at least triple what the loop moves.
/// Needs: inserted conversions, and loops that are not yet pipelined.
void survey(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
