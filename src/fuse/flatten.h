// Puts the calls of nested pipelines in their callers' place, and restates a callee's expressions in a caller's terms.
#pragma once

#include <vector>

#include "sema/program.h"

namespace tile::fuse {

/// The same pipeline, calling only kernels, and pipelines that zero an argument. The others' temps and checks are its
/// own.
sema::Instance flatten(const sema::Instance& pipeline);

/// A pipeline's parameter or temp, as `CallArgument::param` numbers them.
const Param& param_of(const sema::Instance& pipeline, int number);

/// What a launch would work out when it makes one call.
class Frame {
 public:
  Frame(const sema::Instance& pipeline, const sema::Call& call);

  /// Takes an expression over the callee's signature to one over the pipeline's.
  Expr translate(const Expr& expr) const;

  /// What must hold of the extents and scalars that are passed, if the call is made.
  const std::vector<Requirement>& checks() const { return checks_; }

 private:
  void bind_dims();
  void add_checks();

  const sema::Call& call_;
  const Signature& callee_;
  std::vector<Expr> given_;
  std::vector<Expr> dims_;
  std::vector<Requirement> checks_;
};

/// Makes the launch of `pipeline` check this wherever `condition` holds.
void add_requirement(sema::Instance& pipeline, const Expr& condition, const Requirement& requirement);

}  // namespace tile::fuse
