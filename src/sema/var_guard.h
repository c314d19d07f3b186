// Finds assignments that try to change a `var`'s presence: `x = only(x, c)` and `x = x ?? f`, however indirect.
#pragma once

#include <map>
#include <vector>

#include "ir/ir.h"

namespace tile::sema {

class VarGuard {
 public:
  /// `value` is what `cell` holds now.
  void note_read(ir::ValueId value, ir::ValueId cell);
  void note_assignment(ir::ValueId cell);

  /// `result` is the user's `only(operand, ...)` or `operand ?? ...`.
  void note_presence_change(ir::ValueId result, ir::ValueId operand);

  /// Carries what is known of the operands through an elementwise or shape op.
  void propagate(const ir::Op& op);

  bool changes_presence(ir::ValueId value, ir::ValueId cell) const;

 private:
  struct Read {
    ir::ValueId cell;
    int version = 0;
  };
  void add(ir::ValueId value, ir::ValueId cell);

  IdMap<ir::ValueId, Read> reads_;
  IdMap<ir::ValueId, int> versions_;                         ///< Of a cell: how often it was assigned.
  std::map<ir::ValueId, std::vector<ir::ValueId>> changed_;  ///< The cells whose changed presence a value carries.
};

}  // namespace tile::sema
