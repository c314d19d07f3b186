// A fused kernel's work as the launches that it was made from, for tuning to choose between.
//
// A product loads each tile of an operand in many programs, so computing it there can cost more than storing it once.
#pragma once

#include <vector>

#include "ir/ir.h"
#include "ir/knobs.h"

namespace tile::fuse {

struct Step {
  ir::Kernel kernel;
  Knobs knobs;
};

struct Apart {
  std::vector<Param> temps;  ///< Numbered after the fused kernel's parameters, in the signatures of all of `steps`.
  std::vector<Step> steps;   ///< The last is the product.
};

}  // namespace tile::fuse
