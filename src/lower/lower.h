// Takes block IR with layouts down to thread IR.
#pragma once

#include "lower/thread_ir.h"
#include "passes/context.h"
#include "support/source.h"

namespace tile::lower {

/// Thrown where a kernel needs more than lowering can give it. The candidate is dropped with this reason.
struct Misfit {
  SourceRange range;
  std::string reason;
};

/// Needs: every pass. Ensures: shared memory is allocated and barriers are placed. Adds the guards that the code's
/// 32-bit strides need. May throw `Misfit`.
ThreadKernel lower(const ir::Kernel& kernel, passes::PassContext& context, const Sources& sources);

}  // namespace tile::lower
