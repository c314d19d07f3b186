#include "passes/assign_layouts.h"

#include <algorithm>
#include <deque>

#include "passes/frames.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;
using layout::Layout;

constexpr int sector_bits = 256;

layout::LinearMap inverse(const layout::LinearMap& permutation) {
  layout::LinearMap result{layout::Steps(permutation.images.size())};
  for (size_t bit = 0; bit < permutation.images.size(); ++bit)
    result.images[layout::log2(permutation.images[bit])] = 1U << bit;
  return result;
}

class LayoutAssigner {
 public:
  LayoutAssigner(const ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel),
        schedule_(context.schedule),
        warps_(context.knobs.warps),
        facts_(kernel, context.assumptions),
        users_(find_users(kernel)) {}

  void run() {
    std::vector<OpId> ops;
    kernel_.walk(kernel_.body, [&](OpId id, const Op& op) {
      if (!needs_frame(op)) return;
      ops.push_back(id);
      if (op.kind != OpKind::Dot) return;
      settle(id, layout::accumulator_layout(kernel_.shape(op.result()), schedule_.products[id], warps_,
                                            schedule_.chains_products));
    });
    spread();

    IdMap<OpId, std::pair<int64_t, int>> priorities;
    for (const OpId id : ops) {
      const Op& op = kernel_[id];
      priorities[id] = {ir::lane_count(frame_shape(kernel_, op)), op.kind == OpKind::Load
                                                                      ? 2 + schedule_.accesses[id].width
                                                                  : op.is_access() ? 1
                                                                                   : 0};
    }
    std::stable_sort(ops.begin(), ops.end(), [&](OpId a, OpId b) { return priorities.get(a) > priorities.get(b); });
    for (const OpId id : ops) {
      if (schedule_.frames[id]) continue;
      settle(id, preferred(id));
      spread();
    }
    for (const OpId id : ops) {
      if (kernel_[id].kind == OpKind::Histogram)
        offer(kernel_[id].result(), plain(kernel_.shape(kernel_[id].result())));
    }
  }

 private:
  bool needs_frame(const Op& op) const {
    if (op.op_class() == ir::OpClass::Control) return false;
    if (op.results.empty() || op.is_access()) return true;
    return !kernel_.type(op.result()).is_scalar() && !facts_.is_formula(op.result());
  }

  Layout plain(const ir::Shape& shape) const {
    return layout::blocked(shape, static_cast<int>(shape.size()) - 1, 4, warps_);
  }

  Layout preferred(OpId id) const {
    const ir::Shape shape = frame_shape(kernel_, kernel_[id]);
    if (!kernel_[id].is_access()) return plain(shape);
    // A misaligned vector is stored in pieces, each of which costs a whole sector. Single elements lie side by side.
    const AccessPlan& plan = schedule_.accesses[id];
    return layout::blocked(shape, plan.axis, plan.aligned || kernel_[id].kind == OpKind::Load ? plan.width : 1, warps_);
  }

  /// How many bits of consecutive memory a thread's vector takes, and how many a warp covers from there.
  std::pair<int, int> coverage(OpId id, const Layout& frame) const {
    const AccessPlan& plan = schedule_.accesses[id];
    const layout::Steps steps = layout::axis_steps(frame_shape(kernel_, kernel_[id]), plan.axis);
    const auto end_of_run = [](auto from, auto to, std::span<const layout::Step> set) {
      return std::find_if(from, to, [&](layout::Step step) { return !layout::contains(set, step); });
    };
    const auto held = end_of_run(steps.begin(), steps.end(), frame.registers);
    const auto covered = end_of_run(held, steps.end(), frame.lanes());
    const int bits = bit_width(kernel_.signature.params[kernel_[id].attrs.param].dtype);
    const int vector = bits * std::min(1 << (held - steps.begin()), plan.width);
    // Neighbours that one thread takes in many instructions do not make those instructions coalesced.
    const bool is_scattered = (1 << (held - steps.begin())) > 4 * plan.width;
    return {vector, is_scattered ? vector : bits << (covered - steps.begin())};
  }

  /// Whether an access in this layout costs less than a trip through shared memory would. L1 serves the rest of a
  /// sector that a load half uses, but a store pays for each.
  bool is_coalesced(OpId id, const Layout& frame) const {
    if (frame.register_count() <= 2 || schedule_.accesses[id].axis < 0) return true;
    const auto [vector, run] = coverage(id, frame);
    const auto [best_vector, best_run] = coverage(id, preferred(id));
    if (kernel_[id].kind == OpKind::Load) return frame.copies() != 0 || run >= std::min(best_run, sector_bits / 2);
    return run >= std::min(best_run, sector_bits) && vector >= std::min(best_vector, sector_bits / 4);
  }

  void settle(OpId id, Layout frame) {
    const Op& op = kernel_[id];
    if (op.is_access() && !is_coalesced(id, frame)) frame = preferred(id);
    const auto pass_on = [&](ValueId value, const std::optional<layout::LinearMap>& map) {
      if (!map) return;
      // A smaller operand first gets the chance to take a layout from its own neighbours.
      const bool is_smaller = layout::contains(map->images, 0) && kernel_[value].def != id;
      if (is_smaller) {
        suggestions_.emplace_back(value, frame.through(*map));
      } else {
        offer(value, frame.through(*map));
      }
    };
    for (const ValueId result : op.results) pass_on(result, result_map(kernel_, op));
    for (size_t k = 0; k < op.operands.size(); ++k) pass_on(op.operands[k], operand_map(kernel_, op, k));
    schedule_.frames[id] = std::move(frame);
  }

  void offer(ValueId value, const Layout& layout) {
    if (facts_.needs_no_layout(value) || schedule_.layouts[value]) return;
    schedule_.layouts[value] = layout;
    changed_.push_back(value);
  }

  /// Gives an op that has no frame the layout of a block that is as large as that frame.
  void adopt(OpId id, ValueId value, const std::optional<layout::LinearMap>& map) {
    if (!map || layout::contains(map->images, 0)) return;
    settle(id, schedule_.layouts[value].through(inverse(*map)));
  }

  void spread() {
    while (!changed_.empty() || !suggestions_.empty()) {
      if (changed_.empty()) {
        offer(suggestions_.front().first, suggestions_.front().second);
        suggestions_.pop_front();
        continue;
      }
      const ValueId value = changed_.front();
      changed_.pop_front();
      const OpId def = kernel_[value].def;
      if (!schedule_.frames[def]) adopt(def, value, result_map(kernel_, kernel_[def]));
      for (const OpId user : users_[value]) {
        const Op& op = kernel_[user];
        if (schedule_.frames[user] || !needs_frame(op)) continue;
        const size_t operand = std::find(op.operands.begin(), op.operands.end(), value) - op.operands.begin();
        adopt(user, value, operand_map(kernel_, op, operand));
      }
    }
  }

  const ir::Kernel& kernel_;
  Schedule& schedule_;
  int warps_;
  Facts facts_;
  IdMap<ValueId, std::vector<OpId>> users_;
  std::deque<ValueId> changed_;
  std::deque<std::pair<ValueId, Layout>> suggestions_;
};

}  // namespace

void assign_layouts(ir::Kernel& kernel, PassContext& context) { LayoutAssigner(kernel, context).run(); }

}  // namespace tile::passes
