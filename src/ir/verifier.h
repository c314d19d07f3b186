// Checks that block IR is well formed, as ops.def states it. Linear in the size of the kernel.
#pragma once

#include <optional>
#include <string>

#include "ir/ir.h"

namespace tile::ir {

/// Describes the first flaw, quoting its op, or gives nothing. The ops that passes make (those after `assert` in
/// ops.def) are checked only for their number of operands and for the visibility of their values.
std::optional<std::string> verify(const Kernel& kernel);

}  // namespace tile::ir
