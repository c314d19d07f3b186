#include "lower/unmasked_trip.h"

#include <algorithm>

#include "lower/mask.h"

namespace tile::lower {
namespace {

bool is_known_at_start(const Lowering& lowering, ir::OpId loop, ir::ValueId value) {
  if (lowering.storage.owners[lowering.kernel[value].def] != loop) return true;
  const ir::Op& op = lowering.kernel.def(value);
  return lowering.storage.inlined[value] && is_pure(op.kind) &&
         std::all_of(op.operands.begin(), op.operands.end(),
                     [&](ir::ValueId operand) { return is_known_at_start(lowering, loop, operand); });
}

}  // namespace

Code unmasked_trip(Lowering& lowering, ir::OpId loop, std::vector<ir::OpId>& patches) {
  const ir::Kernel& kernel = lowering.kernel;
  std::vector<ir::ValueId> seen;
  Code condition = truth(true);
  for (const ir::OpId id : kernel[loop].regions[0].ops) {
    const ir::Op& op = kernel[id];
    if (op.results.size() != 1 || !lowering.storage.patches[op.result()]) continue;
    const ir::ValueId mask = op.operands[0];
    if (!is_known_at_start(lowering, loop, mask)) continue;
    const Code holds = Mask(lowering, mask, kernel.shape(op.result())).everywhere();
    if (holds.constant() == 0) continue;
    if (std::count(seen.begin(), seen.end(), mask) == 0) condition = both(condition, holds);
    seen.push_back(mask);
    patches.push_back(id);
  }
  return condition;
}

}  // namespace tile::lower
