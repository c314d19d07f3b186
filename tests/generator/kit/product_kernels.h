// A second family of random kernels: loops around products that are large enough for every tensor core.
#pragma once

#include "generator/kit/case.h"

namespace tile::generator {

/// `generate` gives this family from this seed on.
inline constexpr uint64_t first_product_seed = 1'000'000'000;

Case generate_product_kernel(uint64_t seed);

}  // namespace tile::generator
