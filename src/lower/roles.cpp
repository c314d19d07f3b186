#include "lower/roles.h"

#include <fmt/core.h>

#include <algorithm>

#include "lower/channels.h"
#include "lower/grid.h"
#include "lower/group_products.h"
#include "lower/outbox.h"
#include "passes/assign_roles.h"
#include "passes/producer.h"
#include "support/check.h"

namespace tile::lower {
namespace {

using ir::OpKind;
using Kind = Statement::Kind;

constexpr int consumer_barrier = 1;
constexpr int registers_per_sm = 65536;
constexpr int producer_registers = 40;
constexpr int most_consumer_registers = 240;

void for_each_program(Lowering& lowering, const Writer::Body& body) {
  const Code block = primitive("block_id", DType::I32);
  if (!lowering.schedule.roles.is_persistent) {
    lower_grid(lowering, block);
    return body();
  }
  Code count = integer(1);
  for (int axis = 0; axis < std::ssize(lowering.kernel.grid); ++axis) count = count * lowering.interface.programs(axis);
  Statement loop{
      .kind = Kind::For, .first = block, .step = primitive("block_count", DType::I32), .count = Statement::Never};
  loop.body = lowering.out.nested([&] {
    loop.target = variable(lowering.out.names().fresh("program"), DType::I32);
    lowering.out.touch({Touch::Space::Global, 0, Touch::Mode::Restart});
    lower_grid(lowering, loop.target);
    body();
  });
  loop.value = binary("<", loop.target, count);
  lowering.out.append(std::move(loop));
}

/// One thread is enough, unless boxes have to be trimmed.
void lower_producer(Lowering& lowering, const std::function<void(const OpFilter&)>& lower_program) {
  const ir::Kernel& kernel = lowering.kernel;
  const passes::Nesting nesting(kernel);
  passes::ProducerSlice slice(kernel, lowering.facts, nesting);
  kernel.walk(kernel.body, [&](ir::OpId id, const ir::Op& op) {
    for (size_t k = 0; k < op.operands.size() && op.kind == OpKind::Send; ++k)
      TILE_CHECK(slice.add(kernel[op.operands[k]].def, id), "the producer cannot work out what to send");
  });
  const int warps = lowering.context.knobs.warps;
  const Code is_first = binary("==", lowering.thread, integer(int64_t{warps} * layout::warp_size));
  lowering.roles.is_sender = lowering.roles.edge ? is_first : truth(true);
  lowering.out.comment("The producer loads ahead.");
  lowering.out.branch(lowering.roles.edge ? binary("==", lowering.warp, integer(warps)) : is_first, [&] {
    for_each_program(lowering, [&] {
      lower_program([&](ir::OpId id) { return slice.contains(id) || kernel[id].kind == OpKind::Send; });
    });
  });
}

void lower_consumers(Lowering& lowering, const std::function<void(const OpFilter&)>& lower_program) {
  const ir::Kernel& kernel = lowering.kernel;
  bool takes_turns = false;
  kernel.walk(kernel.body,
              [&](ir::OpId, const ir::Op& op) { takes_turns = takes_turns || op.kind == OpKind::TakeTurn; });
  const Code is_first_group = binary("<", lowering.warp, integer(layout::warpgroup_warps));
  if (takes_turns) lowering.out.branch(is_first_group, {}, [&] { pass_turn(lowering); });
  for_each_program(lowering, [&] { lower_program([&](ir::OpId id) { return kernel[id].kind != OpKind::Send; }); });
  if (takes_turns) lowering.out.branch(is_first_group, [&] { take_turn(lowering); });
  if (lowering.roles.outbox) lowering.out.call(primitive("wait_stores<0>", DType::Bool));
}

void limit_barriers(Statements& statements, int threads) {
  for (Statement& statement : statements) {
    if (statement.kind == Kind::Barrier) {
      statement = {.kind = Kind::Call,
                   .value = primitive("barrier_among", DType::Bool, {integer(consumer_barrier), integer(threads)})};
    }
    limit_barriers(statement.body, threads);
    limit_barriers(statement.otherwise, threads);
  }
}

void begin_with(Statements& statements, const std::string& call) {
  statements.insert(statements.begin(), {.kind = Kind::Call, .value = primitive(call, DType::Bool)});
}

}  // namespace

void lower_roles(Lowering& lowering, const std::function<void(const OpFilter&)>& lower_program) {
  Writer& out = lowering.out;
  std::vector<int> buffers;
  declare_outboxes(lowering, buffers);
  declare_channels(lowering, buffers);
  out.call(primitive("barrier", DType::Bool));
  out.branch(
      binary(">=", lowering.warp, integer(lowering.context.knobs.warps)),
      [&] { lower_producer(lowering, lower_program); }, [&] { lower_consumers(lowering, lower_program); });
  for (const int buffer : buffers) out.touch({Touch::Space::Shared, buffer, Touch::Mode::Settled});
}

void finish_roles(ThreadKernel& kernel, const passes::PassContext& context) {
  const int consumers = kernel.threads;
  limit_barriers(kernel.body, consumers);
  // Only a whole warpgroup can give up registers.
  const int group = layout::warpgroup_warps * layout::warp_size;
  kernel.threads += consumers >= group ? group : layout::warp_size;
  const bool shares_sm = consumers <= group && kernel.shared_bytes <= passes::half_of_shared_memory(context.target);
  kernel.blocks_per_sm = shares_sm ? 2 : 1;
  const int at_launch = registers_per_sm / kernel.blocks_per_sm / kernel.threads / 8 * 8;
  if (at_launch >= most_consumer_registers) return;
  const int each = (at_launch * kernel.threads - producer_registers * group) / consumers / 8 * 8;
  Statement& roles = kernel.body.back();
  begin_with(roles.body, fmt::format("shrink_registers<{}>", producer_registers));
  begin_with(roles.otherwise, fmt::format("grow_registers<{}>", std::min(each, most_consumer_registers)));
}

}  // namespace tile::lower
