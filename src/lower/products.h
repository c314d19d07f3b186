// Lowers `dot`, and the ops that stage its operands in shared memory.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// The registers that a `dot` adds to, holding its addend, or else zeros if they are needed.
Registers accumulator(Lowering& lowering, ir::OpId dot, bool needs_zeros);

void lower_dot(Lowering& lowering, ir::OpId dot);

/// Any op of the class `Staging`.
void lower_staging(Lowering& lowering, ir::OpId id);

}  // namespace tile::lower
