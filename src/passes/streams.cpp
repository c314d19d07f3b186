#include "passes/streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

class StreamFinder {
 public:
  StreamFinder(const ir::Kernel& kernel, PassContext& context, OpId loop,
               const IdMap<ValueId, std::vector<OpId>>& users)
      : kernel_(kernel),
        context_(context),
        schedule_(context.schedule),
        users_(users),
        loop_(loop),
        body_(kernel[loop].regions[0].ops),
        in_body_(body_.begin(), body_.end()) {}

  LoopStreams run() {
    bool jumps = false;
    kernel_.walk(kernel_[loop_].regions[0], [&](OpId, const Op& op) {
      jumps = jumps || op.kind == OpKind::Break || op.kind == OpKind::Continue || op.kind == OpKind::Return;
    });
    for (const OpId id : body_) {
      if (kernel_[id].kind != OpKind::Stage) continue;
      std::set<OpId> needed;
      const std::string obstacle = jumps ? "the loop can be left early" : collect(kernel_[id].operands[0], needed);
      const auto is_load = [&](OpId op) { return kernel_[op].kind == OpKind::Load; };
      if (!obstacle.empty()) {
        if (needs_product(needed)) continue;
        context_
            .declined(kernel_[id], "not pipelined: " + obstacle,
                      "load the operand by the loop's counter alone, from a tensor that is not `mut`, in a loop with "
                      "no `break`, `continue` or `return`")
            .topic = "pipeline";
      } else if (std::any_of(needed.begin(), needed.end(), is_load)) {
        found_.streams.push_back({id, kernel_[id].operands[0], can_copy_async(id)});
        found_.producers.insert(needed.begin(), needed.end());
      }
    }
    for (const OpId id : found_.producers) {
      if (kernel_[id].kind == OpKind::Load) collect(kernel_[id].result(), found_.early);
    }
    const auto unpacks = [&](OpId id) { return schedule_.products[id].run != 0; };
    const bool carries = has_op(kernel_, OpKind::Dot) ? !found_.streams.empty() && schedule_.roles.channels.empty() &&
                                                            std::any_of(body_.begin(), body_.end(), unpacks)
                                                      : !jumps;
    if (carries) find_carried_loads();
    return std::move(found_);
  }

 private:
  /// A kernel with no product has rings only for queued loads, and an operand that is unpacked has none for its scales.
  void find_carried_loads() {
    const ValueId counter = kernel_[loop_].regions[0].params[0];
    const auto counts = [&](OpId id) {
      return std::count(kernel_[id].operands.begin(), kernel_[id].operands.end(), counter) > 0;
    };
    const auto is_load = [&](OpId id) { return kernel_[id].kind == OpKind::Load; };
    for (const OpId id : body_) {
      if (schedule_.accesses[id].is_async) continue;  // It starts an inner loop's ring, and has no registers.
      std::set<OpId> needed;
      if (!is_load(id) || found_.producers.contains(id) || !collect(kernel_[id].result(), needed).empty() ||
          std::count_if(needed.begin(), needed.end(), is_load) > 1 ||
          std::none_of(needed.begin(), needed.end(), counts))
        continue;
      found_.carried_loads.insert(id);
      found_.carriers.insert(needed.begin(), needed.end());
    }
  }

  bool needs_product(const std::set<OpId>& ops) const {
    return std::any_of(ops.begin(), ops.end(), [&](OpId op) { return kernel_[op].kind == OpKind::Dot; });
  }

  /// Adds the body's ops that `value` needs. Gives the reason if one of them cannot run on an earlier trip.
  std::string collect(ValueId value, std::set<OpId>& ops) const {
    std::string obstacle;
    for (std::vector<ValueId> pending = {value}; !pending.empty();) {
      const OpId id = kernel_[pending.back()].def;
      pending.pop_back();
      if (!in_body_.contains(id) || !ops.insert(id).second) continue;
      const Op& op = kernel_[id];
      if (op.kind == OpKind::Load && !is_read_only(kernel_.signature, op.attrs.param)) {
        obstacle = fmt::format("`{}` may be written by this kernel", kernel_.signature.params[op.attrs.param].name);
      } else if (op.kind != OpKind::Load && op.kind != OpKind::Convert &&
                 (!is_pure(op.kind) || !op.regions.empty() || op.kind == OpKind::Dot)) {
        obstacle = "the operand depends on earlier trips";
      }
      pending.insert(pending.end(), op.operands.begin(), op.operands.end());
    }
    return obstacle;
  }

  bool can_copy_async(OpId stage) const {
    const OpId id = kernel_[kernel_[stage].operands[0]].def;
    const Op& load = kernel_[id];
    if (!context_.target.has_async_copy() || load.kind != OpKind::Load || users_[load.result()].size() != 1 ||
        schedule_.accesses[id].axis < 0)
      return false;
    const Op& other = kernel_.def(load.data());
    const AccessPlan& plan = schedule_.accesses[id];
    const layout::SharedLayout& shared = schedule_.shared[kernel_[stage].result()];
    layout::Steps along = layout::axis_steps(kernel_.shape(load.result()), plan.axis);
    if (shared.paired != 0 && (along.empty() || along[0] != shared.paired)) return false;
    if (shared.paired != 0) along.erase(along.begin());
    const int vector = 1 << stored_vector(schedule_.frames[id], shared).size();
    return other.kind == OpKind::Const && other.attrs.bits == 0 && plan.aligned && !along.empty() &&
           along[0] == shared.order[0] && (along.size() == 1 || along[1] == shared.order[1] || vector == 2) &&
           vector <= plan.width && vector * bit_width(kernel_.dtype(load.result())) >= 32;
  }

  const ir::Kernel& kernel_;
  PassContext& context_;
  const Schedule& schedule_;
  const IdMap<ValueId, std::vector<OpId>>& users_;
  OpId loop_;
  const std::vector<OpId>& body_;
  std::set<OpId> in_body_;
  LoopStreams found_;
};

}  // namespace

LoopStreams find_streams(const ir::Kernel& kernel, PassContext& context, OpId loop,
                         const IdMap<ValueId, std::vector<OpId>>& users) {
  return StreamFinder(kernel, context, loop, users).run();
}

}  // namespace tile::passes
