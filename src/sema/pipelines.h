// Turns a pipeline's body into its temps and its calls, in order.
#pragma once

#include <vector>

#include "sema/instances.h"

namespace tile::sema {

/// Where there are several variants, a launch runs the first whose requirements hold. Throws `Failure` after an error.
void add_calls(Instantiator& instantiator, const Definition& pipeline, const std::vector<Variant>& variants,
               bool precise, Instance& instance);

}  // namespace tile::sema
