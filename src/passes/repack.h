// Lets a product run at full speed on operands whose rows are not aligned, by copying them to workspace first.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.h"

namespace tile::passes {

struct Repacking {
  std::vector<Param> temps;  ///< Numbered after the parameters, in the signatures of all of `kernels`.

  /// A copy for each temp, and last the kernel itself, which reads the temps in place of their sources.
  std::vector<ir::Kernel> kernels;

  std::vector<Expr> largest_strides;  ///< One for each temp.
};

/// Gives nothing unless a `dot` takes its operand from a matrix that the kernel only reads.
std::optional<Repacking> repack_operands(const ir::Kernel& kernel);

/// `name`, changed until no parameter or dimension has it.
std::string unused_name(const Signature& signature, std::string name);

}  // namespace tile::passes
