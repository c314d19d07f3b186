// Asks ptxas how many registers kernels take, and what they spill.
#pragma once

#include <vector>

#include "emit/code.h"
#include "explain/explanation.h"
#include "tile/core/status.h"

namespace tile::explain {

/// Gives one for each kernel. Needs NVRTC and ptxas, and says so if either is missing.
Status find_resources(const std::vector<emit::Kernel>& kernels, const Target& target, std::vector<Resources>& all);

}  // namespace tile::explain
