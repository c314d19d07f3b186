// Where each op stands in a kernel's tree of regions.
#pragma once

#include <span>

#include "ir/ir.h"

namespace tile::passes {

class Nesting {
 public:
  explicit Nesting(const ir::Kernel& kernel);

  /// The op whose region holds `op`. Nothing for one in the kernel's own body.
  ir::OpId owner(ir::OpId op) const { return places_[op].owner; }

  /// `op` or the op around it that `owner` holds directly. Nothing if it is not inside `owner`.
  ir::OpId part_of(ir::OpId owner, ir::OpId op) const;

  ir::OpId innermost_loop(ir::OpId op) const;

  /// In the order of `Kernel::walk`, the op's own number, and the last of those inside it.
  int begin(ir::OpId op) const { return places_[op].begin; }
  int end(ir::OpId op) const { return places_[op].end; }

 private:
  struct Place {
    ir::OpId owner;
    int begin = 0;
    int end = 0;
  };

  void number(const ir::Region& region, ir::OpId owner, int& clock);

  const ir::Kernel& kernel_;
  IdMap<ir::OpId, Place> places_;
};

/// Whether a jump can go from inside these ops to anywhere outside them.
bool can_be_left(const ir::Kernel& kernel, std::span<const ir::OpId> ops);

}  // namespace tile::passes
