// Works out where a load in a loop will read on the next trip, so that L2 can fetch that while this trip computes.
#pragma once

#include <optional>

#include "lower/lowering.h"

namespace tile::lower {

struct NextTrip {
  Code is_whole;  ///< Whether there is a next trip, with a full step before the loop's end.
  Code distance;  ///< From this trip's addresses, in elements.
};

/// Gives nothing unless the load walks steadily through memory that is this program's alone and that nothing writes,
/// and no ring already loads it ahead.
std::optional<NextTrip> find_next_trip(Lowering& lowering, ir::OpId load);

}  // namespace tile::lower
