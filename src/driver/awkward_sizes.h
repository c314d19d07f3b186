// Picks the sizes at which kernels tend to go wrong: 0, 1, primes, and either side of each block size.
#pragma once

#include <vector>

#include "driver/inputs.h"

namespace tile {

/// Sets of values for the instance's free sizes, which meet its requirements and are small enough to emulate. The empty
/// set stands for the sizes of `@example`, or for the user's if none is free.
std::vector<Sizes> awkward_sizes(const Outline& outline, const Inputs& inputs, int instance);

}  // namespace tile
