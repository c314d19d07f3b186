// Compiles the variants that keep a kernel fast on common arguments which its fast variant's guards turn away.
#pragma once

#include <string>
#include <vector>

#include "driver/compile_kernel.h"
#include "tile/core/signature.h"

namespace tile {

struct Fallback {
  std::string remedy;                   ///< Such as "b transposed", or "repacked".
  std::vector<Param> temps;             ///< Workspace, which the kernels number after the parameters.
  std::vector<CompiledKernel> kernels;  ///< They run in order, if all of their guards hold.
  std::string rival;  ///< If it competes with a variant of the same candidate, what sets it apart: "split".
};

/// One for each way that `strided` matrices can lie transposed, then one for rows that are not aligned, which
/// copies a product's operands to aligned workspace. Those that do not fit are left out: the general variant still
/// takes their arguments.
std::vector<Fallback> compile_fallbacks(const ir::Kernel& kernel, const Sources& sources, KernelOptions options);

}  // namespace tile
