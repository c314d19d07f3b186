// Says which products four warps can make together, with `wgmma`.
#pragma once

#include "passes/context.h"

namespace tile::passes {

/// The instruction, if the target has one for this `dot` and `context.knobs.warps` is unset or suits it.
std::optional<layout::ProductShape> group_product(const ir::Kernel& kernel, const ir::Op& dot, PassContext& context);

/// The number of warps nearest to `wanted` that suits every product that `group_product` accepted.
int fit_warpgroups(const ir::Kernel& kernel, const Schedule& schedule, int wanted);

bool has_group_products(const ir::Kernel& kernel, const Schedule& schedule);

}  // namespace tile::passes
