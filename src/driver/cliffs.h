// Warns of what costs a kernel several times its speed.
#pragma once

#include "driver/lower_plan.h"

namespace tile {

/// Gives `unit` one warning for each place where a fast variant has a remark that is a cliff.
KernelObserver cliff_warner(Unit& unit);

}  // namespace tile
