#include "lower/steady_trips.h"

#include <algorithm>

#include "lower/mask.h"

namespace tile::lower {
namespace {

constexpr int max_opening_depth = 8;
constexpr int most_steady_sums = 160;  // With more in a thread, ptxas spills what it moves ahead.

bool follows_from_counter(const Lowering& lowering, ir::OpId loop, ir::ValueId value, int depth = 0) {
  const ir::Op& op = lowering.kernel.def(value);
  if (lowering.storage.owners[lowering.kernel[value].def] != loop) return true;
  return lowering.facts.needs_no_layout(value) && is_pure(op.kind) && depth < max_opening_depth &&
         std::all_of(op.operands.begin(), op.operands.end(),
                     [&](ir::ValueId operand) { return follows_from_counter(lowering, loop, operand, depth + 1); });
}

}  // namespace

bool has_steady_trips(const Lowering& lowering, ir::OpId loop) {
  bool has_ring = false;
  int sums = 0;
  for (const ir::OpId id : lowering.kernel[loop].regions[0].ops) {
    const ir::Op& op = lowering.kernel[id];
    const layout::ProductShape& product = lowering.schedule.products[id];
    if (product.by_warpgroups || !op.regions.empty()) return false;
    has_ring = has_ring || op.kind == ir::OpKind::Put;
    if (op.kind == ir::OpKind::Fetch) return false;  // Slices are in a better order than ptxas would find.
    const bool continues =
        op.operands.size() == 3 && passes::is_result_of(lowering.kernel, op.operands[2], ir::OpKind::Dot);
    if (product.uses_tensor_cores() && !continues) sums += lowering.schedule.frames[id].register_count();
  }
  return has_ring && sums > 0 && sums <= most_steady_sums && lowering.context.assumptions.narrow &&
         lowering.schedule.roles.channels.empty();
}

bool opens_trip(const Lowering& lowering, ir::OpId loop, ir::OpId id) {
  const ir::Op& op = lowering.kernel[id];
  return op.results.size() == 1 && lowering.kernel.type(op.result()).is_scalar() &&
         follows_from_counter(lowering, loop, op.result());
}

Code steady_trip(Lowering& lowering, ir::OpId loop, std::vector<ir::ValueId>& tests) {
  const ir::Kernel& kernel = lowering.kernel;
  Code condition = truth(true);
  for (const ir::OpId id : kernel[loop].regions[0].ops) {
    const ir::Op& op = kernel[id];
    if (op.kind != ir::OpKind::Load && (op.results.size() != 1 || !lowering.storage.patches[op.result()])) continue;
    if (lowering.schedule.accesses[id].is_async && !lowering.schedule.roles.channels.empty())
      continue;  // The producer's.
    for (const ir::ValueId test : passes::conjuncts(kernel, op.operands[0])) {
      // A tensor that was left out would be so on every trip.
      if (std::count(tests.begin(), tests.end(), test) > 0 || !follows_from_counter(lowering, loop, test) ||
          passes::is_result_of(kernel, test, ir::OpKind::Given))
        continue;
      const Code holds = Mask(lowering, test, kernel.shape(test)).everywhere();
      if (holds.constant() == 0) continue;
      condition = both(condition, holds);
      tests.push_back(test);
    }
  }
  return condition;
}

}  // namespace tile::lower
