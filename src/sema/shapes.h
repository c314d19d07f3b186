// How shapes combine and stretch, and how a bounded dimension becomes an axis.
//
// Lanes past a bounded dimension are absent in every block. An operation that could make one present, such as `??`,
// ends with `clip`.
#pragma once

#include <span>

#include "sema/emitter.h"

namespace tile::sema {

/// The shape that both stretch to. Fails if there is none.
Extents combine(Emitter& e, const Extents& a, const Extents& b);
Extents combined_shape(Emitter& e, std::span<const Value> values);

/// Fails unless a value of shape `from` stretches to `to`.
void check_stretches(Emitter& e, const Extents& from, const Extents& to);

/// The extent that a constant, or a bounded dimension, stands for.
Extent to_extent(Emitter& e, const Value& value);

/// The constant or the dimension that an extent stands for.
Value extent_value(const Extent& extent);

/// 0, 1, ... along an axis of that extent.
Block arange(Emitter& e, const Extent& extent);

Block reshape(Emitter& e, const Block& block, Extents shape);

/// Adds unit axes, so that the block's own start at axis `first` of `rank`. A scalar stays one.
Block align(Emitter& e, const Block& block, size_t first, size_t rank);

/// Gives the block that shape in full.
Block broadcast(Emitter& e, const Block& block, const Extents& shape);

/// Makes `block` absent along `axis` wherever the one-axis block `lender` is.
Block lend_presence(Emitter& e, const Block& block, const Block& lender, size_t axis);

/// Makes lanes past each bounded dimension absent, but along axes that `clipped` has too.
Block clip(Emitter& e, Block block, const Extents& clipped = {});

/// The axis that `value` names, which may count from the end.
size_t to_axis(Emitter& e, const Value& value, size_t rank);

}  // namespace tile::sema
