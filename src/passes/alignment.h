// Finds along which axis each access is contiguous, and how aligned its addresses are.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: inferred masks. Ensures: the schedule has an `AccessPlan` for every access. A fast variant gets guards on the
/// bases and strides that its vectors rely on, never on an extent: a ragged last vector is just an edge. Edits no IR.
void find_alignment(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
