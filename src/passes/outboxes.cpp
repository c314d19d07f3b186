#include "passes/outboxes.h"

#include <algorithm>
#include <map>

#include "layout/boxes.h"
#include "passes/nesting.h"

namespace tile::passes {

int64_t use_outboxes(ir::Kernel& kernel, PassContext& context) {
  const Facts facts(kernel, context.assumptions);
  const Nesting nesting(kernel);
  Schedule& schedule = context.schedule;
  std::map<int, std::vector<ir::OpId>> accesses;
  kernel.walk(kernel.body, [&](ir::OpId id, const ir::Op& op) {
    if (op.is_access()) accesses[alias_group(kernel.signature, op.attrs.param)].push_back(id);
  });
  const auto needs_no_layout = [&](ir::ValueId value) { return facts.needs_no_layout(value); };
  int64_t bytes = 0;
  for (const auto& [group, ids] : accesses) {
    const ir::OpId id = ids[0];
    ir::Op& op = kernel[id];
    if (ids.size() > 1 || op.kind != ir::OpKind::Store || nesting.innermost_loop(id) ||
        !is_result_of(kernel, op.data(), ir::OpKind::Convert))
      continue;
    const ir::ValueId source = kernel.def(op.data()).operands[0];
    const ir::Type& type = kernel.type(source);
    const layout::Layout held = schedule.layouts[source];
    if (!held || type.shape != kernel.operand_shape(op) || shared_vector_bytes(type.dtype) == 1 ||
        !needs_no_layout(op.mask()) || !std::all_of(op.indices().begin(), op.indices().end(), needs_no_layout) ||
        !layout::outbox(held, type.shape, schedule.accesses[id].axis, shared_element_bytes(type.dtype)))
      continue;
    op.operands[1] = source;
    schedule.frames[id] = held;
    schedule.accesses[id].by_outbox = true;
    bytes = int64_t{2} * layout::max_outbox_bytes * context.knobs.warps;
  }
  return bytes;
}

}  // namespace tile::passes
