// Two warpgroups start their products by turns, so that each one's arithmetic runs under the other's products.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Named barriers. Each is the first of a pair.
inline constexpr int turn_barrier = 1;
inline constexpr int consumer_barrier = 3;

/// Teams also pass on their place in each channel, since neither knows how many slots the other's program took.
void take_turn(Lowering& lowering);
void pass_turn(Lowering& lowering);

}  // namespace tile::lower
