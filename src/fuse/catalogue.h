// The kernels that fusion reads and makes, for all of one program's pipelines.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "fuse/extract.h"

namespace tile::fuse {

class Catalogue {
 public:
  Catalogue(const sema::Program& program, Diagnostics& diagnostics);

  /// The stage for one of the space's calls, before any fusion.
  Stage stage_of(const Space& space, int call);

  /// Names a fused kernel after its callees, and keeps it. One that is already here is shared, as a callee would be.
  std::shared_ptr<const sema::Instance> add(Extracted fused, const std::string& name);

  /// A fused candidate's recipe is negative: -1 for the first of these, and so on.
  std::vector<ir::Kernel> take_kernels() { return std::move(kernels_); }

  /// By recipe.
  std::map<int, std::shared_ptr<const Apart>> take_apart() { return std::move(apart_); }

 private:
  /// One for each candidate. None after an error, which compiling the callee reports.
  const std::vector<ir::Kernel>& kernels_of(const sema::Instance& callee);

  const sema::Program& program_;
  Diagnostics& diagnostics_;
  std::map<const sema::Instance*, std::vector<ir::Kernel>> callees_;
  std::map<std::string, std::shared_ptr<const sema::Instance>> by_content_;
  std::set<std::string> names_;
  std::vector<ir::Kernel> kernels_;
  std::map<int, std::shared_ptr<const Apart>> apart_;
  size_t admitted_ops_ = 0;
};

}  // namespace tile::fuse
