// Places shared buffers so that those which are live together do not overlap.
#pragma once

#include "lower/thread_ir.h"

namespace tile::lower {

/// A buffer lives from its declaration to its last touch, or to the end of a loop that touches it but does not declare
/// it. Ensures: each has an `offset`, its declaration says so, and the kernel has `shared_bytes`.
void allocate_shared(ThreadKernel& kernel);

}  // namespace tile::lower
