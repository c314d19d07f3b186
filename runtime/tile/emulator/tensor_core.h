// The arithmetic of one `mma` instruction, on the fragments of a whole warp.
#pragma once

#include <array>

#include "tile/emulator/races.h"
#include "tile/emulator/services.h"

namespace tile::emulator {

/// The words that one lane holds of each matrix.
struct Fragments {
  u32* c;
  const u32* a;
  const u32* b;
};

/// c += a * b. Floats are summed in float in the order of k, which a GPU matches only to within rounding.
void multiply_fragments(const MmaForm& form, const std::array<Fragments, warp_size>& lanes);

}  // namespace tile::emulator
