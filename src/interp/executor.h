// Runs one program after another: control flow, cells, and the choice of routine for every other op.
#pragma once

#include <vector>

#include "interp/memory.h"

namespace tile::interp {

class Executor {
 public:
  Executor(Run& run, Shadow& shadow);

  /// Runs the program that `run.program` names. Throws `Stopped` at an error.
  void run_program();

 private:
  /// A for, loop or scope that is running.
  struct Frame {
    const ir::Op* op;
    bool in_doubt = false;  ///< Correct code might take a jump to it that the interpreter did not, or the reverse.
  };

  /// Each gives the `break`, `continue` or `return` that is under way, or null.
  using Jump = const ir::Op*;
  Jump execute(const ir::Region& region);
  Jump control(const ir::Op& op);
  Jump branch(const ir::Op& op);
  Jump framed(const ir::Op& op);
  Jump count(const ir::Op& op);
  Jump repeat(const ir::Op& op);

  void step(const ir::Op& op);
  Block leaf(const ir::Op& op) const;
  Block compute(const ir::Op& op);
  void collective(const ir::Op& op);
  std::vector<Block> combine(const ir::Region& region, std::vector<Block> parts);
  void access(const ir::Op& op);
  void declare(const ir::Op& op);
  void assign(const ir::Op& op);
  void print(const ir::Op& op) const;
  void check_assert(const ir::Op& op);
  void check_divisor(const ir::Op& op, const Block& divisor, const Block& result);
  void check_stale(const ir::Op& op, size_t lane);
  void spend(const ir::Op& op);

  Freedom freedom(const ir::Op& op) const;
  bool steers_in_doubt(const ir::Op& op) const;
  void spoil_effects(const ir::Region& region);

  Operands operands(const ir::Op& op) const;
  Block& at(ir::ValueId value) { return values_[value.index]; }
  const Block& at(ir::ValueId value) const { return values_[value.index]; }

  Run& run_;
  const ir::Kernel& kernel_;
  Memory memory_;
  std::vector<Block> values_;
  std::vector<int64_t> position_;
  std::vector<Frame> frames_;
  int64_t steps_ = 0;
  int combiners_ = 0;          ///< How many combining regions are running.
  bool has_acquired_ = false;  ///< The program has used an atomic with acquire order.

  // A trip of a loop that changes nothing made before it will repeat for ever.
  IdMap<ir::ValueId, int64_t> made_at_;  ///< For each cell, the value of `steps_`.
  int64_t oldest_changed_ = 0;           ///< The least `made_at_` among the cells changed in this trip.
};

}  // namespace tile::interp
