// Splits a thread block into consumers and a producer, each of which runs its own part of every program.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

using OpFilter = std::function<bool(ir::OpId)>;

/// `lower_program` writes the ops of the kernel's body that a role wants.
void lower_roles(Lowering& lowering, ThreadKernel& result, const std::function<void(const OpFilter&)>& lower_program);

/// Needs: shared memory is allocated, and barriers are placed. Adds the producer's threads, leaves them out of the
/// barriers, and gives their registers to the consumers.
void finish_roles(ThreadKernel& kernel, const passes::PassContext& context);

}  // namespace tile::lower
