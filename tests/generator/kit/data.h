// Makes the arguments of a generated kernel.
#pragma once

#include "driver/host_tensor.h"
#include "generator/kit/case.h"

namespace tile::generator {

/// One for each of `used_parameters`. Each depends on its own parameter alone, so shrinking leaves it as it was.
HostValues make_values(const Case& kernel);

/// A line for each argument: its shape, its placement and its first values.
std::string describe_values(const Case& kernel);

}  // namespace tile::generator
