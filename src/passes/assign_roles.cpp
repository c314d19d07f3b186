#include "passes/assign_roles.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/builder.h"
#include "layout/boxes.h"
#include "passes/boxes.h"
#include "passes/outboxes.h"
#include "passes/overlap_products.h"
#include "passes/pipeline_loops.h"
#include "passes/producer.h"
#include "passes/simplify.h"
#include "passes/warpgroups.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int max_consumer_warps = 16;
constexpr int most_consumer_registers = 240;
constexpr int max_slots = 8;
constexpr int64_t spare_bytes = 2048;  // For barriers and for reductions.

/// One load that the producer makes.
struct Part {
  OpId load;
  Box box;
  std::vector<OpId> stages;  ///< Of the block and of its transpose.
  int64_t bytes = 0;
  size_t first = 0;  ///< In the region, the first of `stages`, and the last op that reads one.
  size_t last = 0;
};

/// The parts that share a slot, because they are wanted together.
using Delivery = std::vector<Part>;

struct ChannelUse {
  std::vector<int64_t> bytes;  ///< Of each block in a slot.
  bool is_in_loop = false;
  std::vector<std::pair<int, int>> held;  ///< From when to when, as `Nesting` counts.
};

/// One warpgroup that only accumulates can keep the tensor cores busy, while another finishes the program before.
bool suits_teams(const ir::Kernel& kernel, const PassContext& context, const Nesting& nesting) {
  const IdMap<ValueId, std::vector<OpId>> users = find_users(kernel);
  bool suits =
      context.knobs.warps == layout::warpgroup_warps && !kernel.grid.empty() && context.schedule.grid.uneven_axis < 0;
  kernel.walk(kernel.body, [&](OpId id, const Op& op) {
    // A `return` would skip the turn, and a `loop` may wait for the program that waits for the turn.
    suits = suits && op.kind != OpKind::Return && op.kind != OpKind::Loop;
    if (!suits || op.kind != OpKind::Dot) return;
    const OpId loop = nesting.innermost_loop(id);
    suits = loop && only_accumulates(kernel, context.schedule, users, loop) && nesting.part_of({}, id) == loop;
  });
  return suits;
}

class RoleAssigner {
 public:
  RoleAssigner(ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel),
        context_(context),
        schedule_(context.schedule),
        builder_(kernel),
        facts_(kernel, context.assumptions),
        nesting_(kernel),
        producer_(kernel, facts_, nesting_),
        users_(find_users(kernel)) {}

  void run() {
    bool has_teams = suits_teams(kernel_, context_, nesting_);
    visit(kernel_.body);
    if (channels_.empty()) return;
    bool reads_scalars = false;
    kernel_.walk(kernel_.body, [&](OpId, const Op& op) {
      has_teams = has_teams && op.kind != OpKind::Stage;
      reads_scalars = reads_scalars || (op.kind == OpKind::Load && kernel_.type(op.result()).is_scalar());
    });
    schedule_.roles.teams = has_teams ? 2 : 1;
    // Where data may decide how long programs are, the hardware deals them out better than a fixed order could.
    schedule_.roles.is_persistent = !kernel_.grid.empty() && !(reads_scalars && schedule_.grid.uneven_axis >= 0);
    const int64_t outbox_bytes = use_outboxes(kernel_, context_) * schedule_.roles.teams;
    remove_dead_code(kernel_);
    choose_slots(outbox_bytes);
  }

 private:
  void visit(ir::Region& region) {
    std::map<size_t, Delivery> deliveries;
    for (Part& part : find_parts(region)) {
      if (!can_send(region, part)) continue;
      const bool joins = !deliveries.empty() && can_join(region, deliveries.rbegin()->second[0], part);
      (joins ? deliveries.rbegin()->second : deliveries[part.first]).push_back(std::move(part));
    }
    std::vector<std::vector<OpId>> after(region.ops.size());
    builder_.open();
    for (size_t position = 0; position < region.ops.size(); ++position) {
      const OpId id = region.ops[position];
      if (const auto found = deliveries.find(position); found != deliveries.end()) {
        const int channel = find_channel(region, found->second);
        deliver(found->second, channel);
        builder_.open();
        after[found->second[0].last].push_back(builder_.append(OpKind::Free, {}, {}, {.param = channel}));
        builder_.close();
      }
      for (ir::Region& inner : kernel_[id].regions) visit(inner);
      builder_.keep(id);
      for (const OpId free : after[position]) builder_.keep(free);
    }
    region.ops = builder_.close().ops;
  }

  std::vector<Part> find_parts(const ir::Region& region) {
    std::vector<Part> parts;
    for (size_t position = 0; position < region.ops.size(); ++position) {
      const Op& stage = kernel_[region.ops[position]];
      if (stage.kind != OpKind::Stage || !schedule_.products[users_[stage.result()][0]].uses_tensor_cores()) continue;
      const OpId load = loaded_operand(kernel_, stage.operands[0]).load;
      if (!load) continue;
      const layout::SharedLayout& wanted = schedule_.shared[stage.result()];
      Box box = box_of(kernel_, facts_, context_, load);
      if (box && (wanted.row_bytes == 0 || wanted.order != boxed_operand(kernel_, stage.operands[0], box).order)) {
        context_.declined(kernel_[load], "not loaded by TMA: only 16-bit operands can be multiplied transposed",
                          "store it with the summed axis contiguous, and use `trans`");
        continue;
      }
      if (!box) {
        context_.declined(kernel_[load], "not loaded by TMA: " + box.obstacle,
                          "load a plain rectangle of a tensor, such as `x[m, k]`, with rows of a multiple of 16 bytes");
        continue;
      }
      auto part = std::find_if(parts.begin(), parts.end(), [&](const Part& other) { return other.load == load; });
      if (part == parts.end()) part = parts.insert(part, {load, std::move(box), {}, wanted.bytes(), position});
      part->stages.push_back(region.ops[position]);
      for (const OpId user : users_[stage.result()]) {
        const OpId reader = nesting_.part_of(nesting_.owner(region.ops[position]), user);
        part->last =
            std::max<size_t>(part->last, std::find(region.ops.begin(), region.ops.end(), reader) - region.ops.begin());
      }
    }
    return parts;
  }

  bool can_send(const ir::Region& region, const Part& part) {
    if (can_be_left(kernel_, std::span(region.ops).subspan(part.first, part.last - part.first + 1))) {
      context_.declined(kernel_[part.load], "not loaded by TMA: a jump can skip its last use",
                        "move the `break`, `continue` or `return` before the load, or after the `dot`");
      return false;
    }
    if (producer_.add(part.load, part.stages[0])) return true;
    context_.declined(kernel_[part.load],
                      "not loaded by TMA: a block or writable memory decides where or whether it is",
                      "compute its place from scalars, and read those from tensors that are not `mut`");
    return false;
  }

  bool can_join(const ir::Region& region, const Part& earlier, const Part& later) const {
    const auto between = std::span(region.ops).subspan(earlier.first, later.first - earlier.first);
    return earlier.last == later.last && std::all_of(between.begin(), between.end(), [&](OpId id) {
             const OpKind kind = kernel_[id].kind;
             return kind == OpKind::Stage || kind == OpKind::Permute;
           });
  }

  /// Deliveries of one size take the same channel, if one is over before the other begins. In a loop, a slot may be
  /// held into the next trip.
  int find_channel(const ir::Region& region, const Delivery& delivery) {
    ChannelUse use;
    for (const Part& part : delivery) use.bytes.push_back(part.bytes);
    const OpId loop = nesting_.innermost_loop(delivery[0].stages[0]);
    use.is_in_loop = static_cast<bool>(loop);
    const std::pair held = {nesting_.begin(loop ? loop : region.ops[delivery[0].first]),
                            nesting_.end(loop ? loop : region.ops[delivery[0].last])};
    auto channel = std::find_if(channels_.begin(), channels_.end(), [&](const ChannelUse& other) {
      return other.bytes == use.bytes && other.is_in_loop == use.is_in_loop &&
             std::all_of(other.held.begin(), other.held.end(), [&](const std::pair<int, int>& time) {
               return time.second < held.first || held.second < time.first;
             });
    });
    if (channel == channels_.end()) channel = channels_.insert(channel, std::move(use));
    channel->held.push_back(held);
    return static_cast<int>(channel - channels_.begin());
  }

  /// The loads are copies, since the consumers may want the blocks in registers as well.
  void deliver(const Delivery& delivery, int channel) {
    std::vector<ValueId> blocks;
    for (const Part& part : delivery) {
      const Op& load = kernel_[part.load];
      builder_.location = load.location;
      const ValueId block = builder_.value(OpKind::Load, load.operands, kernel_.type(load.result()), load.attrs);
      AccessPlan plan = schedule_.accesses[part.load];
      plan.is_async = true;
      schedule_.accesses[kernel_[block].def] = plan;
      schedule_.shared[block] = boxed_operand(kernel_, block, part.box);
      for (const OpId id : part.stages) {
        kernel_[id].kind = OpKind::Received;
        kernel_[id].operands.clear();
        kernel_[id].attrs = {.param = channel, .axis = static_cast<int>(blocks.size())};
      }
      blocks.push_back(block);
      context_
          .decided(load, fmt::format("load of `{}`: by TMA, from a producer warp",
                                     kernel_.signature.params[load.attrs.param].name))
          .topic = "access";
    }
    builder_.append(OpKind::Send, blocks, {}, {.param = channel});
    builder_.location = kernel_[delivery[0].stages[0]].location;
    builder_.append(OpKind::Receive, {}, {}, {.param = channel});
  }

  /// A channel outside loops gets a second slot, for the next program, if there is room.
  void choose_slots(int64_t outbox_bytes) {
    const int stages = context_.knobs.stages;
    int64_t needed = outbox_bytes + spare_bytes;
    int64_t second_slots = 0;
    for (const ChannelUse& channel : channels_) {
      const int64_t bytes = std::accumulate(channel.bytes.begin(), channel.bytes.end(), int64_t{0});
      needed += channel.is_in_loop ? bytes * stages : bytes;
      second_slots += channel.is_in_loop ? 0 : bytes;
    }
    kernel_.walk(kernel_.body, [&](OpId id, const Op& op) {
      if (op.kind == OpKind::Stage)
        needed += schedule_.shared[op.result()].bytes() * (nesting_.innermost_loop(id) ? stages : 1);
    });
    const int64_t half = half_of_shared_memory(context_.target);
    const bool shares_sm = context_.knobs.warps * schedule_.roles.teams <= layout::warpgroup_warps && needed <= half;
    const bool has_room = needed + second_slots <= (shares_sm ? half : context_.target.shared_bytes);
    const int outside = schedule_.roles.is_persistent && has_room ? std::min(stages, 2) : 1;
    for (const ChannelUse& channel : channels_)
      schedule_.roles.channels.push_back(channel.is_in_loop ? stages : outside);
  }

  ir::Kernel& kernel_;
  PassContext& context_;
  Schedule& schedule_;
  ir::Builder builder_;
  const Facts facts_;
  const Nesting nesting_;
  ProducerSlice producer_;
  const IdMap<ValueId, std::vector<OpId>> users_;
  std::vector<ChannelUse> channels_;
};

}  // namespace

RoleRegisters role_registers(const PassContext& context, int blocks_per_sm) {
  const int consumers = context.knobs.warps * context.schedule.roles.teams * layout::warp_size;
  const int group = layout::warpgroup_warps * layout::warp_size;  // Only a whole one can give up registers.
  const int threads = consumers + (consumers >= group ? group : layout::warp_size);
  const int at_launch = Target::registers / blocks_per_sm / threads / 8 * 8;
  if (at_launch >= most_consumer_registers) return {threads, at_launch, at_launch};
  const int each = (at_launch * threads - producer_registers * group) / consumers / 8 * 8;
  return {threads, at_launch, std::min(each, most_consumer_registers)};
}

int default_stages(const ir::Kernel& kernel, const PassContext& context) {
  if (!has_op(kernel, OpKind::Dot)) return 1;
  if (!context.target.has_warpgroups()) return ring_stages(kernel, context);
  const Facts facts(kernel, context.assumptions);
  const Nesting nesting(kernel);
  std::map<OpId, int64_t> bytes;  // What a trip of each loop stages.
  std::set<OpId> counted;
  bool has_boxes = false;
  kernel.walk(kernel.body, [&](OpId id, const Op& op) {
    if (op.kind != OpKind::Stage) return;
    const OpId load = loaded_operand(kernel, op.operands[0]).load;
    const layout::SharedLayout& shared = context.schedule.shared[op.result()];
    has_boxes = has_boxes || (load && shared.row_bytes != 0 && box_of(kernel, facts, context, load));
    if (!load || counted.insert(load).second) bytes[nesting.innermost_loop(id)] += shared.bytes();
  });
  if (!has_boxes) return has_group_products(kernel, context.schedule) ? 4 : 3;
  const int warps = context.knobs.warps * (suits_teams(kernel, context, nesting) ? 2 : 1);
  const int64_t fixed = bytes[{}] + int64_t{2} * layout::max_outbox_bytes * warps + spare_bytes / 2;
  int64_t trip = 1;
  for (const auto& [loop, staged] : bytes) trip = std::max(trip, loop ? staged : 0);
  // One warpgroup cannot keep the tensor cores busy alone, so it leaves room for another thread block if it can.
  const int64_t in_half = (half_of_shared_memory(context.target) - fixed) / trip;
  const bool shares_sm = warps <= layout::warpgroup_warps && in_half >= 3;
  return static_cast<int>(
      std::clamp<int64_t>(shares_sm ? in_half : (context.target.shared_bytes - fixed) / trip, 2, max_slots));
}

void assign_roles(ir::Kernel& kernel, PassContext& context) {
  if (!context.target.has_warpgroups() || context.knobs.stages == 0 || context.knobs.warps > max_consumer_warps) return;
  RoleAssigner(kernel, context).run();
}

}  // namespace tile::passes
