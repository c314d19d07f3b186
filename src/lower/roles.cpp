#include "lower/roles.h"

#include <fmt/core.h>

#include <algorithm>

#include "lower/channels.h"
#include "lower/grid.h"
#include "lower/group_products.h"
#include "lower/outbox.h"
#include "lower/turns.h"
#include "passes/assign_roles.h"
#include "passes/producer.h"
#include "support/check.h"

namespace tile::lower {
namespace {

using ir::OpKind;
using Kind = Statement::Kind;

int consumer_warps(const passes::PassContext& context) { return context.knobs.warps * context.schedule.roles.teams; }

/// A thread block takes one program of each round. If programs differ in length, every other round is dealt backwards.
void for_each_program(Lowering& lowering, const Writer::Body& body) {
  Writer& out = lowering.out;
  const Code block = primitive("block_id", DType::I32);
  const Code blocks = primitive("block_count", DType::I32);
  const auto run = [&](const Code& program) {
    out.touch({Touch::Space::Global, 0, Touch::Mode::Restart});
    lower_grid(lowering, program);
    body();
  };
  if (!lowering.schedule.roles.is_persistent) return run(block);
  const Code count = program_count(lowering);
  const Code place = lowering.schedule.grid.uneven_axis >= 0 ? out.var("place", block) : Code();
  Statement loop{.kind = Kind::For, .first = place ? integer(0) : block, .step = blocks, .count = Statement::Never};
  if (const Code& team = lowering.roles.team) {
    loop.first = block + team * blocks;
    loop.step = integer(2) * blocks;
  }
  loop.body = out.nested([&] {
    loop.target = variable(out.names().fresh(place ? "round" : "program"), DType::I32);
    if (!place) return run(loop.target);
    const Code program = out.constant("program", loop.target + place);
    out.assign(place, blocks - integer(1) - place);
    out.branch(binary(">=", program, count), [&] { out.append({.kind = Kind::Break}); });
    run(program);
  });
  loop.value = binary("<", loop.target, count);
  out.append(std::move(loop));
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
  const int warps = consumer_warps(lowering.context);
  const Code is_first = binary("==", lowering.thread, integer(int64_t{warps} * layout::warp_size));
  lowering.roles.is_sender = lowering.roles.edge ? is_first : truth(true);
  lowering.out.comment("The producer loads ahead.");
  lowering.out.branch(lowering.roles.edge ? binary("==", lowering.warp, integer(warps)) : is_first, [&] {
    for_each_program(lowering, [&] {
      lower_program([&](ir::OpId id) { return slice.contains(id) || kernel[id].kind == OpKind::Send; });
    });
  });
}

void lower_consumers(Lowering& lowering, const Code& team, const std::function<void(const OpFilter&)>& lower_program) {
  const ir::Kernel& kernel = lowering.kernel;
  const bool takes_turns = !team && passes::has_op(kernel, OpKind::TakeTurn);
  if (team) {
    // A team's turns begin and end with its programs, and its threads count from 0.
    const int warps = lowering.context.knobs.warps;
    lowering.roles.team = team;
    lowering.thread =
        lowering.out.constant("member", binary("&", lowering.thread, integer(warps * layout::warp_size - 1)));
    lowering.warp = lowering.out.constant("team_warp", binary("&", lowering.warp, integer(warps - 1)));
  }
  const Code is_first_group = binary("<", lowering.warp, integer(layout::warpgroup_warps));
  if (takes_turns) lowering.out.branch(is_first_group, {}, [&] { pass_turn(lowering); });
  const bool defers_store = static_cast<bool>(lowering.schedule.roles.deferred_store);
  if (defers_store) declare_deferred_store(lowering);
  for_each_program(lowering, [&] { lower_program([&](ir::OpId id) { return kernel[id].kind != OpKind::Send; }); });
  if (defers_store) drain_deferred_store(lowering, false);
  if (takes_turns) lowering.out.branch(is_first_group, [&] { take_turn(lowering); });
  if (lowering.roles.outbox) lowering.out.call(primitive("wait_stores<0>", DType::Bool));
}

void limit_barriers(Statements& statements, const Code& id, int threads) {
  for (Statement& statement : statements) {
    if (statement.kind == Kind::Barrier) {
      statement = {.kind = Kind::Call, .value = primitive("barrier_among", DType::Bool, {id, integer(threads)})};
    }
    limit_barriers(statement.body, id, threads);
    limit_barriers(statement.otherwise, id, threads);
  }
}

void begin_with(Statements& statements, const std::string& call) {
  statements.insert(statements.begin(), {.kind = Kind::Call, .value = primitive(call, DType::Bool)});
}

}  // namespace

void lower_roles(Lowering& lowering, ThreadKernel& result, const std::function<void(const OpFilter&)>& lower_program) {
  Writer& out = lowering.out;
  std::vector<int> buffers;
  declare_outboxes(lowering, buffers);
  declare_channels(lowering, buffers);
  out.call(primitive("barrier", DType::Bool));
  if (lowering.schedule.roles.teams > 1) result.team = out.constant("team", group_number(lowering));
  result.first_team_buffer = static_cast<int>(buffers.size());
  out.branch(
      binary(">=", lowering.warp, integer(consumer_warps(lowering.context))),
      [&] { lower_producer(lowering, lower_program); }, [&] { lower_consumers(lowering, result.team, lower_program); });
  for (const int buffer : buffers) out.touch({Touch::Space::Shared, buffer, Touch::Mode::Settled});
}

void finish_roles(ThreadKernel& kernel, const passes::PassContext& context) {
  limit_barriers(kernel.body, integer(consumer_barrier) + (kernel.team ? kernel.team : integer(0)), kernel.threads);
  const bool shares_sm = consumer_warps(context) <= layout::warpgroup_warps &&
                         kernel.shared_bytes <= passes::half_of_shared_memory(context.target);
  kernel.blocks_per_sm = shares_sm ? 2 : 1;
  const passes::RoleRegisters registers = passes::role_registers(context, kernel.blocks_per_sm);
  kernel.threads = registers.threads;
  if (registers.consumer == registers.at_launch) return;
  Statement& roles = kernel.body.back();
  begin_with(roles.body, fmt::format("shrink_registers<{}>", passes::producer_registers));
  begin_with(roles.otherwise, fmt::format("grow_registers<{}>", registers.consumer));
}

}  // namespace tile::lower
