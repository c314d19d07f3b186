// What each arithmetic op does to one lane: the rules under Numbers in the language's reference.
#pragma once

#include <array>

#include "interp/block.h"

namespace tile::interp {

/// An op's operands. Those that it does not have are 0.
using Reals = std::array<double, 3>;
using RealFunction = double (*)(const Reals&);

/// For operands of the float type `dtype`. Converting the function's result to the op's type rounds it correctly, or
/// for a transcendental function very nearly so. A comparison gives 0 or 1, and a cast is the identity.
RealFunction real_function(ir::OpKind kind, DType dtype);

/// For a left operand of the integer or bool type `dtype`. Gives the result's bits.
uint64_t whole_result(ir::OpKind kind, DType dtype, Whole a, Whole b);

/// A binary op that is not a comparison.
Scalar apply(ir::OpKind kind, Scalar a, Scalar b);

}  // namespace tile::interp
