// Finds, at the start of a loop's trip, whether its masks will cut anything.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// A condition, which needs only the loop's counter and what came before the loop, under which `patches` do nothing.
Code unmasked_trip(Lowering& lowering, ir::OpId loop, std::vector<ir::OpId>& patches);

}  // namespace tile::lower
