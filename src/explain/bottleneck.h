// Names what most likely limits a kernel's speed. It is a judgement from what the compiler knows, and times nothing.
#pragma once

#include "explain/explanation.h"

namespace tile::explain {

/// Reads all of the explanation but its `bottleneck`.
Bottleneck find_bottleneck(const Explanation& explanation);

}  // namespace tile::explain
