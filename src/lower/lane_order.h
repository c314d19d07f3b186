// Finds the loads whose lanes may arrive in any order.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Whether the block is only worked on lane by lane, alone, and then reduced along `axis`. It holds only where no lane
/// of the load is masked, since a later mask with the same tests would otherwise tell the lanes apart.
bool is_order_free(const Lowering& lowering, const ir::Op& load, int axis);

}  // namespace tile::lower
