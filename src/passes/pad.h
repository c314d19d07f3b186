// Rounds every extent up to a power of two.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Ensures: every extent is a power of two, and the lanes that this adds are absent wherever they could be observed.
/// `slice`, `cat`, `gather`, and a `reshape` that padding would scramble, have become `take`. There is no `repack`.
///   %s = reduce %x : f32[3]   =>   %s = reduce (only %x, (lt iota, 3)) : f32[4]
void pad(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
