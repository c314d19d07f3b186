// Removes from thread IR what a reader would trip over and nvcc would warn of.
#pragma once

#include "lower/thread_ir.h"

namespace tile::lower {

/// Ensures: no statement is unreachable or empty, and every variable, label and parameter is used.
void tidy(ThreadKernel& kernel);

}  // namespace tile::lower
