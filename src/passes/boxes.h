// Recognises the accesses that the copy engine (TMA) can make: aligned rectangles of a tensor.
#pragma once

#include "passes/context.h"

namespace tile::passes {

struct Box {
  std::string obstacle;  ///< Why the access is no box. If this is not empty, nothing else is set.

  int inner = 0;          ///< The block's axis that is contiguous in memory.
  std::vector<int> axes;  ///< The tensor's axes, that one first.
  int row_axis = 0;       ///< The tensor's axis that the other of the block's last two runs along.

  /// The tests of the mask that the engine does not make by itself. All are formulas, and hold on a corner of the
  /// block.
  std::vector<ir::ValueId> edges;

  explicit operator bool() const { return obstacle.empty(); }
};

/// Needs: `find_alignment`.
Box box_of(const ir::Kernel& kernel, const Facts& facts, const PassContext& context, ir::OpId access);

/// A `dot` operand that is just what a load gives, or its transpose.
struct LoadedOperand {
  ir::OpId load;
  bool is_transposed = false;
};

LoadedOperand loaded_operand(const ir::Kernel& kernel, ir::ValueId operand);

/// Where the engine puts the lanes of `operand`, which is loaded as `box`.
layout::SharedLayout boxed_operand(const ir::Kernel& kernel, ir::ValueId operand, const Box& box);

}  // namespace tile::passes
