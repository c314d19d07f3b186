// Prints block IR as text that depends only on what the kernel's body reaches.
//
//   kernel scale(x: mut f32[N]) grid(cdiv(N, 64)) {
//     %0 = program_id axis=0 : i64
//     %1 = mul %0, 64 : i64
//     %2 = dim N : i64
//     %i = tile %1, %2 : i64[64]
//     %3 = load x[%i] : f32[64]
//     %4 = mul %3, 2:f32 : f32[64]
//     store x[%i], %4
//   }
//
// A value has the user's name, or else a number in order of appearance. A constant is written where it is used, with
// its type unless that is i64 or bool. An access shows its mask, and a load its `other`, unless the mask is `true`.
#pragma once

#include <functional>
#include <string>

#include "ir/ir.h"

namespace tile::ir {

/// Gives text to put after a value's type, or nothing.
using Annotate = std::function<std::string(ValueId)>;

std::string print(const Kernel& kernel, const Annotate& annotate = {});

/// One op, less its regions, with the names that `print` gives. Both take IR that does not verify.
std::string print_op(const Kernel& kernel, OpId op);

/// "f32[64, 8]".
std::string to_string(const Type& type);

}  // namespace tile::ir
