// Lowers a `where` that only fills the lanes that bounds on indices mask.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Nothing else wants the unpatched block, so it is patched where it lies, unless the mask `is_known_whole`.
void lower_patch(Lowering& lowering, ir::OpId where, bool is_known_whole);

}  // namespace tile::lower
