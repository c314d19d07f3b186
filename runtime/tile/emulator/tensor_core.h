// The arithmetic of the tensor cores.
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

inline constexpr int group_rows = 64;
inline constexpr int max_group_columns = 256;
inline constexpr int group_row_bytes = 32;

/// The same for a warpgroup: sums[64, n] += a * b, where each row of `a` and each column of `b` is 32 bytes. A GPU
/// cuts the terms of 8-bit floats to 13 bits, and this does not.
void multiply_rows(MmaType operands, const u8* a, const u8* b, int n, u32* sums);

}  // namespace tile::emulator
