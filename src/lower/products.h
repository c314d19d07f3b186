// Lowers `dot`, and the ops that stage its operands in shared memory.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

void lower_dot(Lowering& lowering, ir::OpId dot);

/// Any op of the class `Staging`.
void lower_staging(Lowering& lowering, ir::OpId id);

}  // namespace tile::lower
