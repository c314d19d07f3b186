// Works out which thread and which program this is.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Sets `thread`, `program` and `program_ids`, following the schedule's `GridOrder`.
void lower_grid(Lowering& lowering);

}  // namespace tile::lower
