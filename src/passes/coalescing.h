// Finds how much of the memory that an access moves is wanted. Reads IR, never edits it.
//
// Memory moves in sectors of 32 bytes. Each bit of a lane's position moves its address by some distance. For `x[m, k]`,
// with `m` a block of 64, `k` a scalar and `x` an `f32[M, K]`, each of the 6 bits moves it a row or more. So the 64
// lanes touch 64 sectors, and use 4 bytes of each.
#pragma once

#include "passes/context.h"

namespace tile::passes {

inline constexpr int sector_bytes = 32;

struct Coalescing {
  int used_bits = 8 * sector_bytes;  ///< Of each sector.
  int64_t wanted_bits = 0;           ///< By the whole block.
  bool depends_on_data = false;      ///< If so, `used_bits` is the worst case.

  bool is_coalesced() const { return used_bits == 8 * sector_bytes; }
};

/// Needs: assigned layouts. Sizes and strides that are not constants are taken to be large.
Coalescing find_coalescing(const ir::Kernel& kernel, const PassContext& context, ir::OpId access);

/// Remarks on an access whose instructions each move `bits`. `what` is such as "load", and `how` ends the remark.
void remark_on_access(const ir::Kernel& kernel, PassContext& context, ir::OpId access, std::string_view what, int bits,
                      std::string_view how = {});

}  // namespace tile::passes
