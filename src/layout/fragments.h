// The layouts in which a matrix product takes its operands and gives its result.
#pragma once

#include "layout/layout.h"

namespace tile::layout {

/// What one warp multiplies at a time. Without tensor cores, `m` and `n` are 0 and each thread works alone.
struct ProductShape {
  int m = 0;
  int n = 0;
  int k = 1;
  int element_bits = 0;
  int run = 0;  ///< If set, each thread takes this many neighbours along the summed axis, whose order is free.
  bool by_warpgroups = false;  ///< Four warps multiply 64 rows together, and take the right operand from shared memory.

  bool uses_tensor_cores() const { return m != 0; }
};

inline constexpr int warpgroup_warps = 4;
inline constexpr int warpgroup_rows = 64;

enum class Side : uint8_t { Left, Right };

/// For a result of `shape`, [M, N] or [batch, M, N]. With `whole_rows`, warps split the rows as far as they can, so
/// that a row can be reduced, or feed another product, without leaving its warp. Otherwise each warp's part is near
/// square.
Layout accumulator_layout(const Extents& shape, ProductShape product, int warps, bool whole_rows);

/// From the result's positions to an operand's: the batch, and the row or the column.
LinearMap operand_map(const Extents& result, const Extents& operand, Side side);

/// The axis of an operand that the product sums over.
inline int summed_axis(const Extents& operand, Side side) {
  return static_cast<int>(operand.size()) - (side == Side::Left ? 1 : 2);
}

/// That axis's index bits, in the order that instructions give them to registers, lanes and slices.
Steps summed_steps(const Extents& operand, Side side, ProductShape product);

/// The registers of one instruction's operand, in PTX's order.
Steps fragment_registers(const Extents& operand, Side side, ProductShape product);

/// The registers of one instruction's result.
Steps accumulator_registers(const Extents& result, ProductShape product);

/// Gives each thread what it needs of `operand` to compute its part of `accumulator`.
Layout operand_layout(const Layout& accumulator, const Extents& result, const Extents& operand, Side side,
                      ProductShape product);

}  // namespace tile::layout
