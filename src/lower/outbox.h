// Stores a result from the layout that a product left it in: each warp passes boxes through its own shared memory.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Reserves the outboxes, if any store goes by one, and adds the buffer to `buffers`.
void declare_outboxes(Lowering& lowering, std::vector<int>& buffers);

void lower_outbox_store(Lowering& lowering, ir::OpId store);

}  // namespace tile::lower
