// Places a variant's temps in one piece of workspace. Temps whose lifetimes do not meet share memory.
#pragma once

#include <cstddef>

#include "tile/core/plan.h"

namespace tile {

struct TempPlace {
  size_t bytes;
  size_t offset;
  size_t first_step;  ///< The first and last steps that may use it.
  size_t last_step;
};

/// `places` has one for each temp, with its `bytes`. Fills in the rest, and gives the size of the whole.
size_t place_temps(const plan::Variant& variant, const BoundArguments& bound, TempPlace* places);

}  // namespace tile
