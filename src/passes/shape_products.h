// Puts each `dot` in the form that tensor cores run.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// Needs: inferred masks, and no dead code. A product that is only added to something accumulates into it, and a load
/// that is only transposed loads the transpose, so that it can go to shared memory as it lies.
///   %d = dot %a, %b;  %s = fma %x, %k, %d   =>   %s = dot %a, %b, (mul %x, %k)
void shape_products(ir::Kernel& kernel, PassContext& context);

}  // namespace tile::passes
