// Checks one op's types and shapes against its row in ops.def.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace tile::ir {

/// The first rule that `op` breaks, or an empty text. Needs: the op's ids are valid, and it has as many operands,
/// results and regions as its kind takes.
std::string_view broken_type_rule(const Kernel& kernel, const Op& op);

}  // namespace tile::ir
