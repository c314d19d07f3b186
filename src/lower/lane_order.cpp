// Finds the loads whose lanes may arrive in any order.
#include "lower/lane_order.h"

#include <algorithm>
#include <set>

namespace tile::lower {

bool is_order_free(const Lowering& lowering, const ir::Op& load, int axis) {
  const ir::Kernel& kernel = lowering.kernel;
  std::set<ir::ValueId> derived = {load.result()};
  std::vector<ir::OpId> users = lowering.storage.users[load.result()];
  for (size_t next = 0; next < users.size(); ++next) {
    const ir::Op& op = kernel[users[next]];
    const bool reduces = op.kind == ir::OpKind::Reduce && op.regions.empty() &&
                         std::count(op.attrs.axes.begin(), op.attrs.axes.end(), axis) > 0;
    if (!reduces && op.op_class() != ir::OpClass::Elementwise) return false;
    if (reduces || !derived.insert(op.result()).second) continue;
    users.insert(users.end(), lowering.storage.users[op.result()].begin(), lowering.storage.users[op.result()].end());
  }

  const std::vector<ir::ValueId> own_tests = passes::conjuncts(kernel, load.mask());
  const auto is_harmless = [&](ir::ValueId test) {
    return !passes::varies_along(kernel, test, axis) || std::count(own_tests.begin(), own_tests.end(), test) > 0;
  };
  const auto moves_along = [&](ir::ValueId operand) {
    if (derived.contains(operand) || !passes::varies_along(kernel, operand, axis)) return true;
    const std::vector<ir::ValueId> tests = passes::conjuncts(kernel, operand);
    return kernel.dtype(operand) == DType::Bool && std::all_of(tests.begin(), tests.end(), is_harmless);
  };
  return std::all_of(users.begin(), users.end(), [&](ir::OpId user) {
    return std::all_of(kernel[user].operands.begin(), kernel[user].operands.end(), moves_along);
  });
}

}  // namespace tile::lower
