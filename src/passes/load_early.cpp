// Starts loads before the reductions that they follow.
#include "passes/load_early.h"

#include <algorithm>

namespace tile::passes {

using ir::OpKind;

void load_early(ir::Kernel& kernel, PassContext& context) {
  std::vector<ir::OpId>& ops = kernel.body.ops;
  const auto is_a = [&](OpKind kind) { return [&kernel, kind](ir::OpId id) { return kernel[id].kind == kind; }; };
  const auto reduction = std::find_if(ops.begin(), ops.end(), is_a(OpKind::Reduce));
  const auto first = std::find_if(std::make_reverse_iterator(reduction), ops.rend(), is_a(OpKind::Load)).base();
  // A load must not pass a `return`, which may be what keeps a pointer in range.
  const auto last = std::find_if(first, ops.end(), [&](ir::OpId id) {
    return kernel[id].op_class() == ir::OpClass::Control || kernel[id].kind == OpKind::Dot;
  });
  if (first == ops.begin() || last <= reduction || reduction == ops.end()) return;

  const Facts facts(kernel, context.assumptions);
  IdMap<ir::OpId, bool> stays;
  int64_t room = ir::lane_count(kernel.shape(kernel[*reduction].operands[0]));
  for (auto id = first; id != last; ++id) {
    const ir::Op& op = kernel[*id];
    const bool is_free =
        std::none_of(op.operands.begin(), op.operands.end(), [&](ir::ValueId v) { return stays[kernel[v].def]; });
    const bool is_cheap = is_pure(op.kind) && op.regions.empty() && op.op_class() != ir::OpClass::Collective &&
                          facts.needs_no_layout(op.result());
    const bool loads = op.kind == OpKind::Load && is_read_only(kernel.signature, op.attrs.param);
    if (loads) room -= ir::lane_count(kernel.shape(op.result()));
    stays[*id] = !is_free || (!is_cheap && !loads);
  }
  if (room >= 0) std::stable_partition(first, last, [&](ir::OpId id) { return !stays[id]; });
}

}  // namespace tile::passes
