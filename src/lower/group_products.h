// Lowers the products that warpgroups make, which run on until they are waited for.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

void lower_group_product(Lowering& lowering, ir::OpId dot);

/// Waits for all but the newest `pending`.
void finish_products(Lowering& lowering, int pending);

/// Goes between a thread's writes to shared memory and the barrier after which a warpgroup may multiply them.
void show_to_groups(Lowering& lowering);

/// Two warpgroups start their products by turns, so that each one's arithmetic runs under the other's products.
void take_turn(Lowering& lowering);
void pass_turn(Lowering& lowering);

}  // namespace tile::lower
