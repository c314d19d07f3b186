// What executing a plan does to tensors: lays out a temp, takes a slice, and fills one with zeros.
#pragma once

#include "tile/launch/execute.h"

namespace tile {

/// Gives `temp` its shape, and strides that start each row on 16 bytes, so that fast variants take it. It has no
/// address yet.
Status lay_out_temp(const Param& temp, const BoundArguments& bound, Argument& result, size_t& bytes);

/// The argument for parameter `index` of `callee`.
Status pass_argument(const plan::CallArgument& argument, const BoundArguments& caller, const Signature& callee,
                     size_t index, Argument& result);

/// Zeroes the elements of `tensor`, and nothing between them. With no queue, only checks that it could.
Status zero_tensor(const Param& param, const BoundArguments& bound, const Argument& tensor, Queue* queue);

}  // namespace tile
