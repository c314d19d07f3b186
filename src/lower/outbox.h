// Stores a result from the layout that a product left it in: each warp passes boxes through its own shared memory.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Reserves the outboxes, if any store goes by one, and adds the buffer to `buffers`.
void declare_outboxes(Lowering& lowering, std::vector<int>& buffers);

void lower_outbox_store(Lowering& lowering, ir::OpId store);

/// Declares what `Roles::deferred_store` leaves for the next program, outside the loop over programs.
void declare_deferred_store(Lowering& lowering);

/// Sends the next box that it has left, or all of them.
void drain_deferred_store(Lowering& lowering, bool one_box);

}  // namespace tile::lower
