// The shared layouts that Hopper's copy engine writes and its tensor cores read.
//
// A block is cut into strips, at most 128 bytes wide along its contiguous axis. A strip's rows follow one another, and
// within each 8 of them the 16-byte pieces are swizzled. The strips follow one another too, and then the batch.
#pragma once

#include "layout/shared_layout.h"

namespace tile::layout {

inline constexpr int min_box_row_bytes = 32;
inline constexpr int max_box_row_bytes = 128;
inline constexpr int swizzled_rows = 8;
inline constexpr int max_box_rows = 256;
inline constexpr int outbox_rows = 16;
inline constexpr int max_outbox_bytes = outbox_rows * max_box_row_bytes;

/// Of a block's last two axes, the one that is not `axis`.
inline int other_axis(const Extents& shape, int axis) { return 2 * static_cast<int>(shape.size()) - 3 - axis; }

/// Stores the index bits `order`, of which the first make up a row of `row_bytes`.
SharedLayout boxed(const Steps& order, int element_bytes, int row_bytes);

/// For a block of `shape` whose rows run along `inner`, which is one of its last two axes and has at least
/// `min_box_row_bytes`.
SharedLayout boxed(const Extents& shape, int inner, int element_bytes);

/// The largest box, of `outbox_rows` rows along `inner`, that each warp holds whole. Nothing if there is none, or if
/// threads hold copies.
std::optional<SharedLayout> outbox(const Layout& held, const Extents& shape, int inner, int element_bytes);

}  // namespace tile::layout
