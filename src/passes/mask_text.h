// Spells a mask in the user's terms, such as "m < M && 0 <= j - 1". Reads IR, never edits it.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.h"

namespace tile::passes {

/// The tests, joined by `&&`. What has no name and no short formula is "...".
std::string mask_text(const ir::Kernel& kernel, const std::vector<ir::ValueId>& tests);

}  // namespace tile::passes
