// The ops that make blocks from blocks, and touch nothing else. Each takes IR that verifies.
#pragma once

#include <functional>
#include <vector>

#include "interp/block.h"
#include "interp/error_bounds.h"

namespace tile::interp {

/// The operands have been stretched to `type`.
Block elementwise(ir::OpKind kind, const ir::Type& type, const Stretched& operands, const Freedom& freedom);

Block shape_op(const ir::Op& op, const ir::Type& type, const Operands& operands);

Block dot(const ir::Op& op, const ir::Type& type, const Operands& operands, bool bound_errors);

Block histogram(const ir::Type& type, const Block& values);

/// Runs a combining region on scalars: the earlier operand's parts, then the later's.
using Combine = std::function<std::vector<Block>(std::vector<Block>)>;

/// A reduction or a scan. Fills `results`, which come with their types.
void fold(const ir::Op& op, const Operands& operands, std::vector<Block>& results, const Combine& combine,
          bool bound_errors);

}  // namespace tile::interp
