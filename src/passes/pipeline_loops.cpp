#include "passes/pipeline_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/builder.h"
#include "passes/overlap_products.h"
#include "passes/simplify.h"
#include "passes/streams.h"
#include "passes/trips.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int64_t max_slices = 8;
constexpr int64_t max_stages = 6;
const ir::Type index_type{DType::I64, {}};
const ir::Type slot_type{DType::I32, {}};

class LoopPipeliner {
 public:
  LoopPipeliner(ir::Builder& builder, PassContext& context, OpId loop, const IdMap<ValueId, std::vector<OpId>>& users)
      : kernel_(builder.kernel()),
        builder_(builder),
        context_(context),
        schedule_(context.schedule),
        users_(users),
        loop_(loop),
        body_(kernel_[loop].regions[0].ops),
        counter_(kernel_[loop].regions[0].params[0]),
        found_(find_streams(kernel_, context, loop, users)) {}

  /// Appends the loop, pipelined if it can be. Says whether it was.
  bool run(int slots) {
    if (found_.streams.empty()) {
      const bool carries = slots > 1 && carry_loads();
      builder_.keep(loop_);
      return carries;
    }
    slots_ = slots;
    lag_ = slots > (has_async() ? 3 : 2) && only_accumulates(kernel_, schedule_, users_, loop_) ? 1 : 0;
    builder_.location = kernel_[loop_].location;
    start();
    kernel_[loop_].regions[0].ops = trip();
    builder_.keep(loop_);
    builder_.location = kernel_[loop_].location;
    if (has_async()) builder_.append(OpKind::Await, {});
    std::vector<ValueId> rings;
    for (const Stream& stream : found_.streams) rings.push_back(stream.ring);
    builder_.append(OpKind::Release, rings);
    context_.decided(kernel_[loop_],
                     fmt::format("pipelined through {} with {} stages", has_async() ? "cp.async" : "registers", slots));
    return true;
  }

 private:
  using Clones = std::map<ValueId, ValueId>;

  bool has_async() const {
    return std::any_of(found_.streams.begin(), found_.streams.end(),
                       [](const Stream& stream) { return stream.is_async; });
  }

  int lead() const { return std::max(slots_ - 1 - lag_, 1); }  ///< How many trips ahead the loads run.

  ValueId number(int64_t value, const ir::Type& type) { return builder_.constant(Scalar::from_int(type.dtype, value)); }

  ValueId named(ValueId value, std::string name) {
    kernel_[value].name = std::move(name);
    return value;
  }

  /// The counter's value `trips` after `from`.
  ValueId later(ValueId from, ValueId trips) {
    const ValueId distance = builder_.value(OpKind::Mul, {trips, kernel_[loop_].operands[2]}, index_type);
    const std::string& name = kernel_[counter_].name;
    return named(builder_.value(OpKind::Add, {from, distance}, index_type), name.empty() ? "next" : "next_" + name);
  }

  ValueId clone(OpId id, Clones& clones, ValueId exists) {
    const Op& op = kernel_[id];
    std::vector<ValueId> operands = op.operands;
    for (ValueId& operand : operands) {
      if (clones.contains(operand)) operand = clones[operand];
    }
    builder_.location = op.location;
    if (op.kind == OpKind::Load) {
      operands[0] = builder_.value(OpKind::And, {exists, operands[0]}, kernel_.type(operands[0]));
      if (const layout::Layout mask = schedule_.layouts[kernel_.def(operands[0]).operands[1]]) {
        schedule_.layouts[operands[0]] = schedule_.frames[kernel_[operands[0]].def] = mask;
      }
    }
    const ValueId copy = builder_.value(op.kind, operands, kernel_.type(op.result()), op.attrs);
    const OpId made = kernel_[copy].def;
    kernel_[copy].name = kernel_[op.result()].name;
    schedule_.layouts[copy] = layout::Layout(schedule_.layouts[op.result()]);
    schedule_.frames[made] = layout::Layout(schedule_.frames[id]);
    schedule_.accesses[made] = AccessPlan(schedule_.accesses[id]);
    return clones[op.result()] = copy;
  }

  ValueId slot(const Stream& stream, ValueId index) {
    return builder_.value(OpKind::Slot, {stream.ring, index}, kernel_.type(stream.ring));
  }

  void put(const Stream& stream, ValueId index, Clones& clones) {
    const ValueId block = clones[stream.block];
    builder_.location = kernel_[stream.stage].location;
    const OpId id = builder_.append(OpKind::Put, {slot(stream, index), block});
    schedule_.frames[id] = layout::Layout(schedule_.frames[stream.stage]);
    if (stream.is_async) schedule_.accesses[kernel_[block].def].is_async = true;
  }

  /// Repeats `ops` for the trip whose counter is `at`.
  Clones clone_trip(const std::set<OpId>& ops, ValueId at) {
    const ValueId exists = trip_exists(builder_, loop_, at);
    Clones clones = {{counter_, at}};
    for (const OpId id : body_) {
      if (ops.contains(id)) clone(id, clones, exists);
    }
    return clones;
  }

  /// Starts the loads of the trip whose counter is `at`.
  Clones issue(ValueId at, ValueId index) {
    Clones clones = clone_trip(found_.early, at);
    for (const Stream& stream : found_.streams) {
      if (stream.is_async) put(stream, index, clones);
    }
    if (has_async()) builder_.append(OpKind::Commit, {});
    return clones;
  }

  /// Writes to its slot what came through registers.
  void finish(Clones& clones, ValueId index) {
    for (const OpId id : body_) {
      if (found_.producers.contains(id) && !found_.early.contains(id)) clone(id, clones, {});
    }
    for (const Stream& stream : found_.streams) {
      if (!stream.is_async) put(stream, index, clones);
    }
  }

  void publish() {
    if (has_async()) builder_.append(OpKind::Await, {}, {}, {.param = lead() - 1});
    builder_.append(OpKind::Sync, {});
  }

  /// Before the loop: fills the slots of its first trips.
  void start() {
    // With one slot, a copy could not start until the trip's reads are over.
    for (Stream& stream : found_.streams) {
      stream.is_async = stream.is_async && slots_ > 1;
      const ValueId staged = kernel_[stream.stage].result();
      stream.ring = builder_.value(OpKind::Ring, {}, kernel_.type(staged), {.param = slots_, .axis = lag_});
      schedule_.shared[stream.ring] = layout::SharedLayout(schedule_.shared[staged]);
      kernel_[stream.ring].name = source_name(stream);
    }
    const ValueId first = kernel_[loop_].operands[0];
    start_carrying();
    if (lead() == 1) {
      Clones clones = issue(first, number(0, slot_type));
      finish(clones, number(0, slot_type));
    } else {
      const std::vector<ValueId> bounds = {number(0, index_type), number(lead(), index_type), number(1, index_type)};
      const ValueId early = named(builder_.open({index_type})[0], "early");
      const ValueId index = builder_.value(OpKind::Cast, {early}, slot_type);
      Clones clones = issue(later(first, early), index);
      finish(clones, index);
      builder_.append(OpKind::For, bounds, {}, {.label = -1}, {builder_.close()});
    }
    publish();
    current_ = named(builder_.value(OpKind::Var, {number(0, slot_type)}, slot_type), "slot");
    sliced_ = find_sliced_product();
    for (size_t side = 0; side < 2 && sliced_; ++side) {
      const ValueId first_slice = fetch(side, number(0, slot_type), 0);
      carried_[side] =
          named(builder_.value(OpKind::Var, {first_slice}, kernel_.type(first_slice)), side == 0 ? "left" : "right");
      give_layout(carried_[side], schedule_.layouts[first_slice]);
    }
  }

  void start_carrying() {
    Clones carried = clone_trip(found_.carriers, kernel_[loop_].operands[0]);
    for (const OpId load : found_.carried_loads) {
      const ValueId value = carried[kernel_[load].result()];
      const ValueId cell = carried_loads_[load] =
          named(builder_.value(OpKind::Var, {value}, kernel_.type(value)),
                kernel_.signature.params[kernel_[load].attrs.param].name + "_ahead");
      give_layout(cell, schedule_.layouts[value]);
    }
  }

  void keep_or_read(OpId id) {
    Op& op = kernel_[id];
    if (carried_loads_.contains(id)) op = {OpKind::Read, {carried_loads_[id]}, {}, op.results, {}, op.location};
    builder_.keep(id);
  }

  void pass_on(Clones& carried) {
    for (const auto& [load, cell] : carried_loads_) {
      const OpId assign = builder_.append(OpKind::Assign, {cell, carried[kernel_[load].result()]});
      schedule_.frames[assign] = layout::Layout(schedule_.layouts[cell]);
    }
  }

  /// With no product there is no ring, and the loads that differ from trip to trip run one ahead in registers.
  bool carry_loads() {
    if (found_.carried_loads.empty()) return false;
    builder_.location = kernel_[loop_].location;
    start_carrying();
    builder_.open();
    Clones carried = clone_trip(found_.carriers, later(counter_, number(1, index_type)));
    for (const OpId id : body_) keep_or_read(id);
    pass_on(carried);
    kernel_[loop_].regions[0].ops = builder_.close().ops;
    context_.decided(kernel_[loop_], "its loads run a trip ahead, in registers");
    return true;
  }

  std::string source_name(const Stream& stream) const {
    const Op& source = kernel_.def(stream.block);
    return source.kind == OpKind::Load ? kernel_.signature.params[source.attrs.param].name
                                       : kernel_[source.result()].name;
  }

  void give_layout(ValueId value, layout::Layout layout) {
    schedule_.frames[kernel_[value].def] = layout;
    schedule_.layouts[value] = std::move(layout);
  }

  const Stream* stream_of(ValueId staged) const {
    const auto found = std::find_if(found_.streams.begin(), found_.streams.end(),
                                    [&](const Stream& s) { return s.stage == kernel_[staged].def; });
    return found == found_.streams.end() ? nullptr : &*found;
  }

  int64_t slice_count(OpId dot) const {
    return kernel_.shape(kernel_[dot].operands[0]).back() / schedule_.products[dot].k;
  }

  OpId find_sliced_product() const {
    const auto is_shared = [&](const Stream& stream) { return users_[kernel_[stream.stage].result()].size() > 1; };
    if (found_.streams.size() != 2 || std::any_of(found_.streams.begin(), found_.streams.end(), is_shared)) return {};
    const OpId dot = users_[kernel_[found_.streams[0].stage].result()][0];
    const bool reads_both = kernel_[dot].kind == OpKind::Dot && stream_of(kernel_[dot].operands[0]) != nullptr &&
                            stream_of(kernel_[dot].operands[1]) != nullptr;
    const bool is_worth_it = schedule_.products[dot].uses_tensor_cores() && !schedule_.products[dot].by_warpgroups &&
                             slice_count(dot) > 1 && slice_count(dot) <= max_slices;
    return reads_both && is_worth_it && std::count(body_.begin(), body_.end(), dot) > 0 ? dot : OpId{};
  }

  ValueId fetch(size_t operand, ValueId index, int64_t slice) {
    const Op& dot = kernel_[sliced_];
    const layout::Side side = operand == 0 ? layout::Side::Left : layout::Side::Right;
    const layout::ProductShape product = schedule_.products[sliced_];
    ir::Type type = kernel_.type(dot.operands[operand]);
    const int axis = layout::summed_axis(type.shape, side);
    type.shape[axis] = product.k;
    std::vector<int64_t> starts(type.shape.size());
    starts[axis] = slice * product.k;
    const ValueId part =
        builder_.value(OpKind::Fetch, {slot(*stream_of(dot.operands[operand]), index)}, type, {.axes = starts});
    give_layout(part,
                operand_layout(schedule_.frames[sliced_], kernel_.shape(dot.result()), type.shape, side, product));
    return named(part, operand == 0 ? "left" : "right");
  }

  /// The slot `count` after `index`.
  ValueId slot_after(ValueId index, int count, std::string name) {
    if (slots_ == 1) return index;
    if (slots_ == 2)
      return named(builder_.value(OpKind::Xor, {index, number(1, slot_type)}, slot_type), std::move(name));
    const ValueId wraps = builder_.value(OpKind::Le, {number(slots_ - count, slot_type), index}, {DType::Bool, {}});
    const ValueId step =
        builder_.value(OpKind::Where, {wraps, number(count - slots_, slot_type), number(count, slot_type)}, slot_type);
    return named(builder_.value(OpKind::Add, {index, step}, slot_type), std::move(name));
  }

  std::vector<OpId> trip() {
    builder_.open();
    builder_.location = kernel_[loop_].location;
    const ValueId index = slots_ == 1 ? number(0, slot_type) : builder_.value(OpKind::Read, {current_}, slot_type);
    const ValueId free = slot_after(index, lead(), "free_slot");
    Clones clones;
    const auto load_ahead = [&] {
      builder_.location = kernel_[loop_].location;
      clones = issue(later(counter_, number(lead(), index_type)), free);
    };
    // A fetch cannot pass a copy to shared memory, so copies that came first would hold up the first slice.
    const bool copies_later = sliced_ && has_async();
    if (!copies_later) load_ahead();
    Clones carried = clone_trip(found_.carriers, later(counter_, number(1, index_type)));
    const auto advance = [&] {
      if (slots_ == 1) builder_.append(OpKind::Sync, {});
      finish(clones, free);
      publish();
      const ValueId next = slots_ == 2 ? free : slot_after(index, 1, "next_slot");
      builder_.append(OpKind::Assign, {current_, next});
      return next;
    };
    for (const OpId id : body_) {
      Op& op = kernel_[id];
      if (id == sliced_) {
        multiply_in_slices(
            index,
            [&] {
              if (copies_later) load_ahead();
            },
            advance);
        continue;
      }
      if (op.kind == OpKind::Stage && stream_of(op.result()) != nullptr) {
        op.kind = OpKind::Slot;
        op.operands = {stream_of(op.result())->ring, index};
      }
      keep_or_read(id);
    }
    if (!sliced_) advance();
    pass_on(carried);
    return builder_.close().ops;
  }

  template <class AfterFirst, class Advance>
  void multiply_in_slices(ValueId index, const AfterFirst& after_first, const Advance& advance) {
    Op& dot = kernel_[sliced_];
    builder_.location = dot.location;
    std::vector<ValueId> operands = dot.operands;
    for (size_t side = 0; side < 2; ++side) {
      operands[side] = builder_.value(OpKind::Read, {carried_[side]}, kernel_.type(carried_[side]));
      give_layout(operands[side], schedule_.layouts[carried_[side]]);
    }
    const bool is_short_lead = lead() <= (slice_count(sliced_) > 2 ? 1 : 2);
    for (int64_t slice = 1; slice < slice_count(sliced_); ++slice) {
      const std::vector<ValueId> next = {fetch(0, index, slice), fetch(1, index, slice)};
      if (slice == 1 && is_short_lead) after_first();
      builder_.location = dot.location;
      const ValueId sum = builder_.value(OpKind::Dot, operands, kernel_.type(dot.result()), dot.attrs);
      give_layout(sum, schedule_.frames[sliced_]);
      schedule_.products[kernel_[sum].def] = layout::ProductShape(schedule_.products[sliced_]);
      operands = {next[0], next[1], sum};
      if (slice == 1 && !is_short_lead) after_first();
      builder_.location = dot.location;
    }
    const ValueId next_index = advance();
    builder_.location = dot.location;
    for (size_t side = 0; side < 2; ++side) {
      const OpId assign = builder_.append(OpKind::Assign, {carried_[side], fetch(side, next_index, 0)});
      schedule_.frames[assign] = layout::Layout(schedule_.layouts[carried_[side]]);
    }
    dot.operands = operands;
    builder_.keep(sliced_);
  }

  ir::Kernel& kernel_;
  ir::Builder& builder_;
  PassContext& context_;
  Schedule& schedule_;
  const IdMap<ValueId, std::vector<OpId>>& users_;

  OpId loop_;
  std::vector<OpId> body_;
  ValueId counter_;
  LoopStreams found_;
  std::map<OpId, ValueId> carried_loads_;  ///< Each with the cell that holds it for the next trip.
  int slots_ = 0;
  int lag_ = 0;      ///< For how many more trips a warpgroup's product may read a slot.
  ValueId current_;  ///< The cell that says which slot this trip reads.
  OpId sliced_;
  ValueId carried_[2];  ///< Cells with the fragments of the sliced product's first slice.
};

class Pipeliner {
 public:
  Pipeliner(ir::Kernel& kernel, PassContext& context, int slots)
      : kernel_(kernel), context_(context), builder_(kernel), users_(find_users(kernel)), slots_(slots) {}

  ir::Region visit(const ir::Region& region) {
    builder_.open();
    for (const OpId id : region.ops) {
      for (ir::Region& inner : kernel_[id].regions) inner = visit(inner);
      if (kernel_[id].kind != OpKind::For) {
        builder_.keep(id);
      } else if (LoopPipeliner(builder_, context_, id, users_).run(slots_)) {
        context_.knobs.stages = slots_;
      }
    }
    return {region.params, builder_.close().ops};
  }

 private:
  ir::Kernel& kernel_;
  PassContext& context_;
  ir::Builder builder_;
  IdMap<ValueId, std::vector<OpId>> users_;
  int slots_;
};

}  // namespace

void pipeline_loops(ir::Kernel& kernel, PassContext& context) {
  // Registers hold one trip's loads, so without asynchronous copies a third slot would stay empty.
  const int most = context.target.has_async_copy() ? context.knobs.stages : std::min(context.knobs.stages, 2);
  if (context.schedule.roles.channels.empty()) context.knobs.stages = 0;
  if (most == 0) return;

  kernel.body = Pipeliner(kernel, context, most).visit(kernel.body);
  remove_dead_code(kernel);
}

int ring_stages(const ir::Kernel& kernel, const PassContext& context) {
  int64_t trip = 0;
  kernel.walk(kernel.body, [&](OpId, const Op& loop) {
    if (loop.kind != OpKind::For) return;
    int64_t bytes = 0;
    for (const OpId id : loop.regions[0].ops) {
      if (kernel[id].kind == OpKind::Stage) bytes += context.schedule.shared[kernel[id].result()].bytes();
    }
    trip = std::max(trip, bytes);
  });
  if (!context.target.has_async_copy() || trip == 0) return 2;
  if (has_op(kernel, OpKind::Fetch)) return 3;  // Packed weights are better served by more programs.
  const int64_t room = context.target.shared_bytes / (context.knobs.warps < 8 ? 2 : 1);
  return static_cast<int>(std::clamp<int64_t>(room / trip, 3, max_stages));
}

}  // namespace tile::passes
