// Follows which lanes of each block do useful work, as one count for each axis, without computing any lane.
//
// In the last tile of `tiles(1000, 128)`, 104 lanes are live. `x[m, n]` then has 104 x (those of `n`), and so has all
// that is computed from it. A mask such as `start + arange(128) < 1000` gives the same count.
#pragma once

#include <optional>

#include "ir/ir.h"
#include "tile/core/bind.h"

namespace tile::roofline {

struct Lanes {
  ir::Shape live;                ///< Along each axis.
  ir::Shape may_hold;            ///< A bool is false outside these.
  std::optional<int64_t> first;  ///< An integer's or a bool's first lane, where the arguments decide it.
  int counts_along = -1;         ///< The axis along which it rises by 1 from `first`. With none, all lanes are equal.

  std::optional<int64_t> uniform() const { return counts_along < 0 ? first : std::nullopt; }
};

class LaneTracker {
 public:
  /// Both must outlive it.
  LaneTracker(const ir::Kernel& kernel, const BoundArguments& arguments);

  const Lanes& operator[](ir::ValueId value) const { return lanes_[value.index]; }

  void set_program(int axis, int64_t number) { program_[axis] = number; }
  void set_counter(ir::ValueId counter, std::optional<int64_t> value) { lanes_[counter.index] = {.first = value}; }

  /// Gives the results of `op` their lanes. Its operands have theirs.
  void visit(const ir::Op& op);

  /// The lanes of a load, store or atomic that touch memory.
  ir::Shape accessed(const ir::Op& op) const;

 private:
  Lanes leaf(const ir::Op& op) const;
  Lanes elementwise(const ir::Op& op) const;
  Lanes rearranged(const ir::Op& op) const;
  Lanes collective(const ir::Op& op, ir::ValueId result) const;
  void follow_value(const ir::Op& op, Lanes& result) const;
  void narrow(ir::Shape& counts, ir::ValueId operand, const ir::Shape& limits) const;

  const ir::Kernel& kernel_;
  const BoundArguments& arguments_;
  std::vector<Lanes> lanes_;
  std::vector<bool> is_assigned_;
  std::vector<int64_t> program_;
};

}  // namespace tile::roofline
