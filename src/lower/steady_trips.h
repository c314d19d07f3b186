// Finds, at the start of a loop's trip, whether its masks will cut anything.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Whether the loop feeds a warp's own products from a ring. A branch around each load and mask would then keep ptxas
/// from spreading those instructions among the products, so trips that need no mask get code of their own.
bool has_steady_trips(const Lowering& lowering, ir::OpId loop);

/// Whether the op gives a scalar that needs only the loop's counter and what came before the loop.
bool opens_trip(const Lowering& lowering, ir::OpId loop, ir::OpId id);

/// A condition, which needs only those scalars, under which `tests` of the trip's loads and patches hold throughout.
Code steady_trip(Lowering& lowering, ir::OpId loop, std::vector<ir::ValueId>& tests);

}  // namespace tile::lower
