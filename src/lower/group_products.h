// Lowers the products that warpgroups make, which run on until they are waited for.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

Code group_number(const Lowering& lowering);

void lower_group_product(Lowering& lowering, ir::OpId dot);

/// Goes before a loop. Otherwise nvcc may set the sums to their first value on the way round a loop of no trips, just
/// before the last wait, and ptxas then serialises every product.
void pin_running_sums(Lowering& lowering, const ir::Op& loop, const std::function<bool(ir::OpId)>& is_wanted);

/// Waits for all but the newest `pending`.
void finish_products(Lowering& lowering, int pending);

/// Goes between a thread's writes to shared memory and the barrier after which a warpgroup may multiply them.
void show_to_groups(Lowering& lowering);

}  // namespace tile::lower
