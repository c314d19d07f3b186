// How the blocks that an op names relate to the lanes that it works on.
#pragma once

#include <optional>

#include "ir/ir.h"
#include "layout/layout.h"

namespace tile::passes {

/// The shape of the lanes that an op deals out to threads: its frame.
ir::Shape frame_shape(const ir::Kernel& kernel, const ir::Op& op);

/// From the frame's positions to those of an operand, or nothing if the op takes that operand in a layout of its own.
std::optional<layout::LinearMap> operand_map(const ir::Kernel& kernel, const ir::Op& op, size_t operand);

/// The same for the op's results.
std::optional<layout::LinearMap> result_map(const ir::Kernel& kernel, const ir::Op& op);

}  // namespace tile::passes
