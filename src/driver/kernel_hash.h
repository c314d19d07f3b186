// Names what a kernel computes, so that its tuning results lapse when it changes.
#pragma once

#include <string>

#include "driver/outline.h"

namespace tile {

/// Of the block IR of the instance's first candidate. So it follows imports, and ignores comments, layout and the
/// file's other kernels. Empty for what cannot be tuned: a pipeline, whose callees are, and a kernel that prints, since
/// its trials would show.
std::string kernel_hash(const Outline& outline, int instance);

}  // namespace tile
