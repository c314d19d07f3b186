// Moves blocks between threads wherever an op needs them in another layout than they have.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: assigned layouts. Ensures: each thread holds the operand lanes that its part of an op's frame needs. An
/// operand of a `dot` is either in registers as its fragments, or staged in swizzled shared memory.
///   %c = dot %a, %b   =>   %c = dot (stage %a), (stage %b)
void insert_conversions(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
