#include "passes/queue_loads.h"

#include <algorithm>

#include "passes/streams.h"

namespace tile::passes {
namespace {

constexpr int queued_vector_bytes = 16;

/// Other threads than its readers may copy the block, so its place and its mask must have no layout.
bool can_be_queued(const ir::Kernel& kernel, const Facts& facts, const ir::Op& load, const AccessPlan& plan) {
  const DType dtype = kernel.dtype(load.result());
  const ir::Op& other = kernel.def(load.data());
  return plan.aligned && shared_vector_bytes(dtype) == queued_vector_bytes &&
         plan.width * shared_element_bytes(dtype) == queued_vector_bytes && other.kind == ir::OpKind::Const &&
         other.attrs.bits == 0 && std::all_of(load.operands.begin(), load.operands.end(), [&](ir::ValueId operand) {
           return facts.needs_no_layout(operand);
         });
}

}  // namespace

void queue_loads(ir::Kernel& kernel, PassContext& context) {
  if (context.knobs.stages < 3 || !context.target.has_async_copy() || has_op(kernel, ir::OpKind::Dot)) return;
  const Facts facts(kernel, context.assumptions);
  const IdMap<ir::ValueId, std::vector<ir::OpId>> users = find_users(kernel);
  kernel.walk(kernel.body, [&](ir::OpId loop, const ir::Op& op) {
    if (op.kind != ir::OpKind::For) return;
    for (const ir::OpId load : find_streams(kernel, context, loop, users).carried_loads) {
      AccessPlan& plan = context.schedule.accesses[load];
      plan.is_staged = can_be_queued(kernel, facts, kernel[load], plan);
    }
  });
}

}  // namespace tile::passes
