// Traces what a value may have been computed from.
#pragma once

#include <functional>
#include <vector>

#include "ir/ir.h"

namespace tile::interp {

class Dependence {
 public:
  explicit Dependence(const ir::Kernel& kernel);

  /// Whether `value` comes from an op that passes `test`, by way of operands and of anything assigned to a cell.
  bool comes_from(ir::ValueId value, const std::function<bool(const ir::Op&)>& test) const;

 private:
  const ir::Kernel& kernel_;
  IdMap<ir::ValueId, std::vector<ir::ValueId>> assigned_;
};

}  // namespace tile::interp
