// Lowers a `where` that only fills the lanes that bounds on indices mask.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Nothing else wants the unpatched block, so it is patched where it lies.
void lower_patch(Lowering& lowering, ir::OpId where);

}  // namespace tile::lower
