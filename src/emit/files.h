// Spells a module as the files that users build.
#pragma once

#include <string>

#include "emit/code.h"

namespace tile::emit {

/// Whether some kernel uses what only sm_90a has, so that nvcc can build it for no other target.
bool needs_sm90a(const Code& code);

/// `k.h`: the launchers' declarations, in plain C++17.
std::string header_file(const Module& module);

/// `k.cu`: the kernels, the plan table, and the launchers.
std::string source_file(const Module& module);

/// `k.cuh`: both in one, for any number of a program's CUDA files to include.
std::string single_file(const Module& module);

/// One `__global__` function. `linkage` is `static` or `extern "C"`.
std::string kernel_definition(const Kernel& kernel, std::string_view linkage);

}  // namespace tile::emit
