// Asks in IR about another trip of a `for` loop than the one that is running.
#pragma once

#include "ir/builder.h"

namespace tile::passes {

/// Whether the loop has a trip whose counter is `at`, which is its first value or some steps after that.
/// Needs: `tame_loops`.
inline ir::ValueId trip_exists(ir::Builder& builder, ir::OpId loop, ir::ValueId at) {
  const ir::Kernel& kernel = builder.kernel();
  const ir::ValueId end = kernel[loop].operands[1];
  const ir::Op& step = kernel.def(kernel[loop].operands[2]);
  const bool counts_down = step.kind == ir::OpKind::Const && static_cast<int64_t>(step.attrs.bits) < 0;
  return builder.value(ir::OpKind::Lt, counts_down ? std::vector{end, at} : std::vector{at, end}, {DType::Bool, {}});
}

}  // namespace tile::passes
