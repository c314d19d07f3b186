// Works out which program this is.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Sets `program` and `program_ids` for thread block number `block`, following the schedule's `GridOrder`.
void lower_grid(Lowering& lowering, const Code& block);

Code program_count(Lowering& lowering);

}  // namespace tile::lower
