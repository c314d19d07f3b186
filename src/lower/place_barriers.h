// Puts a barrier between touches of one memory by different threads, where their order matters.
#pragma once

#include "lower/thread_ir.h"

namespace tile::lower {

/// Needs: allocated shared memory, and touches only where every thread of the block runs. Ensures: no touch is left.
///   touch(write a); ...; touch(read a); ...   =>   ...; barrier; ...
void place_barriers(ThreadKernel& kernel);

}  // namespace tile::lower
