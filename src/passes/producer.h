// The part of a kernel that a producer warp repeats, to know what to load and when.
#pragma once

#include <set>

#include "passes/facts.h"
#include "passes/nesting.h"

namespace tile::passes {

class ProducerSlice {
 public:
  ProducerSlice(const ir::Kernel& kernel, const Facts& facts, const Nesting& nesting);

  /// Adds all that decides the operands of `load`, and whether `place` is reached. The producer has no share of any
  /// block, and is not ordered with the others' writes, so this adds nothing and fails unless that is only scalars,
  /// formulas and read-only memory.
  bool add(ir::OpId load, ir::OpId place);

  bool contains(ir::OpId op) const { return ops_.contains(op); }

 private:
  bool can_repeat(const ir::Op& op) const;

  const ir::Kernel& kernel_;
  const Facts& facts_;
  const Nesting& nesting_;
  IdMap<ir::OpId, std::vector<ir::OpId>> followers_;  ///< A cell's assignments, and the jumps to a loop or scope.
  std::vector<ir::OpId> returns_;
  std::set<ir::OpId> ops_;
};

}  // namespace tile::passes
