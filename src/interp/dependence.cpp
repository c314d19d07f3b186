// Traces what a value may have been computed from.
#include "interp/dependence.h"

#include <unordered_set>

namespace tile::interp {

Dependence::Dependence(const ir::Kernel& kernel) : kernel_(kernel) {
  kernel.walk(kernel.body, [&](ir::OpId, const ir::Op& op) {
    if (op.kind == ir::OpKind::Assign) assigned_[op.operands[0]].push_back(op.operands[1]);
  });
}

bool Dependence::comes_from(ir::ValueId value, const std::function<bool(const ir::Op&)>& test) const {
  std::unordered_set<int32_t> seen;
  for (std::vector<ir::ValueId> pending{value}; !pending.empty();) {
    const ir::ValueId next = pending.back();
    pending.pop_back();
    if (!seen.insert(next.index).second) continue;
    const ir::Op& op = kernel_.def(next);
    if (test(op)) return true;
    pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    pending.insert(pending.end(), assigned_[next].begin(), assigned_[next].end());
  }
  return false;
}

}  // namespace tile::interp
