// Makes one loop of two that walk the same range of the same tensor, so that each tile of it is loaded once.
//
//   for k { gate += dot(x[m, k], g[k, n]); }   =>   for k {
//   for k { up += dot(x[m, k], u[k, n]); }            gate += dot(x[m, k], g[k, n]);
//                                                     up += dot(x[m, k], u[k, n]);
//                                                   }
#pragma once

#include "fuse/space.h"

namespace tile::fuse {

/// Whether its variables would spill if they were all live at once. 0 leaves the warps to the compiler.
bool is_crowded(const ir::Kernel& kernel, int warps = 0);

/// Joins only outermost loops that do nothing but read memory and assign to variables of their own, and none in a
/// kernel that is crowded.
void join_loops(const Space& space, ir::Kernel& kernel);

}  // namespace tile::fuse
