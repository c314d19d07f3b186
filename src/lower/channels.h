// Lowers the queues through which a producer sends boxes to the consumers.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Reserves each channel's slots and barriers, and has one thread set the barriers up. Adds the buffers to `buffers`.
void declare_channels(Lowering& lowering, std::vector<int>& buffers);

/// `send`, `receive`, `received` or `free`.
void lower_channel_op(Lowering& lowering, ir::OpId id);

}  // namespace tile::lower
