// Gives a closed form to each integer `var` that a loop advances by the same amount on every trip.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: inferred masks, and hoisted invariants. An advancing block of pointers becomes a formula, so that its loads
/// are vectorised and pipelined like any others.
///   var p = p0;  for k in lo..hi { load(p); p += s; }   =>   for k in lo..hi { load(p0 + (k - lo) * s); }
void close_induction_variables(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
