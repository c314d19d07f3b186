// Puts several programs of one warp each into a thread block.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// A multiprocessor holds only so many thread blocks, and starts them only so fast, which is too few for short rows.
/// Needs: placed barriers. Does nothing unless the programs are single warps that share nothing and never wait.
void pack_programs(Lowering& lowering, ThreadKernel& kernel);

}  // namespace tile::lower
