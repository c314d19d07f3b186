#include "passes/insert_conversions.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "ir/builder.h"
#include "layout/boxes.h"
#include "passes/boxes.h"
#include "passes/frames.h"
#include "passes/simplify.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;
using layout::Layout;
using layout::Side;

/// The most that a thread spends on keeping a left operand in registers for a whole loop.
constexpr int max_resident_bits = 32 * 32;

/// All of a block's steps, with those along `axis` first.
layout::Steps row_order(const ir::Shape& shape, int axis) {
  const layout::Steps along = layout::axis_steps(shape, axis);
  return layout::joined(along, layout::without(layout::projection(shape, shape).images, layout::combined(along)));
}

/// `held`, if each thread holds whole vectors of the access. Otherwise threads take one each, as far as they go round.
Layout in_whole_vectors(const Layout& held, const ir::Shape& shape, const AccessPlan& plan) {
  const layout::Steps order = row_order(shape, plan.axis);
  const auto vector_end = order.begin() + layout::log2(plan.width);
  const layout::Steps vector(order.begin(), vector_end);
  if (layout::without(vector, layout::combined(held.registers)).empty()) return held;
  layout::Steps threads(vector_end, order.end());
  threads.resize(held.threads.size());
  return {layout::without(order, layout::combined(threads)), threads};
}

class ConversionInserter {
 public:
  ConversionInserter(ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel), context_(context), schedule_(context.schedule), builder_(kernel) {
    if (context.target.has_warpgroups()) facts_.emplace(kernel, context.assumptions);
  }

  ir::Region visit(const ir::Region& region) {
    const auto outer_moves = moves_;
    auto outer_stages = std::exchange(stages_, {});
    builder_.open();
    for (const OpId id : region.ops) visit(id);
    stages_ = std::move(outer_stages);
    moves_ = outer_moves;
    return {region.params, builder_.close().ops};
  }

 private:
  void visit(OpId id) {
    Op& op = kernel_[id];
    const int repeats = op.kind == OpKind::For || op.kind == OpKind::Loop ? 1 : 0;
    loop_depth_ += repeats;
    for (ir::Region& inner : op.regions) inner = visit(inner);
    loop_depth_ -= repeats;
    builder_.location = op.location;
    const Layout frame = schedule_.frames[id];
    if (op.kind == OpKind::Var) {
      schedule_.frames[id] = schedule_.layouts[op.result()];
    } else if (op.op_class() == ir::OpClass::Cell && !kernel_.type(op.operands[0]).is_scalar()) {
      schedule_.frames[id] = schedule_.layouts[op.operands[0]];
    }
    for (size_t k = 0; k < op.operands.size() && frame; ++k) {
      if (const auto map = operand_map(kernel_, op, k)) {
        op.operands[k] = held_as(op.operands[k], schedule_.frames[id].through(*map));
      } else if (op.kind == OpKind::Dot) {
        op.operands[k] = product_operand(id, k == 0 ? Side::Left : Side::Right);
      }
    }
    if (schedule_.accesses[id].is_staged && loop_depth_ > 0) stage_load(id);
    builder_.keep(id);
    // From here on a result has the layout that its op gives it. Each use converts it if it expected another.
    for (const ValueId result : op.results) {
      loop_depths_[result] = loop_depth_;
      if (!schedule_.layouts[result]) continue;
      if (const auto map = result_map(kernel_, op)) schedule_.layouts[result] = schedule_.frames[id].through(*map);
    }
  }

  /// Loads the block to shared memory, and turns the op into a fetch of it. A thread that holds whole vectors copies
  /// its own.
  void stage_load(OpId id) {
    const Op load = kernel_[id];
    const ir::Type type = kernel_.type(load.result());
    const Layout held = schedule_.frames[id];
    const AccessPlan plan = std::exchange(schedule_.accesses[id], {});
    const ValueId block = builder_.value(OpKind::Load, load.operands, type, load.attrs);
    schedule_.accesses[kernel_[block].def] = plan;
    const Layout copied = in_whole_vectors(held, type.shape, plan);
    schedule_.layouts[block] = schedule_.frames[kernel_[block].def] = copied;
    kernel_[id].operands = {stage_rows(block, copied, held, plan.axis)};
    kernel_[id].kind = OpKind::Fetch;
    kernel_[id].attrs = {.axes = std::vector<int64_t>(type.shape.size())};
  }

  ValueId held_as(ValueId value, const Layout& wanted) {
    const Layout& actual = schedule_.layouts.get(value);
    return !actual || same_threads(actual, wanted) ? value : convert(value, wanted);
  }

  ValueId convert(ValueId value, const Layout& wanted) {
    const auto [entry, is_new] = moves_.try_emplace({value, wanted.threads});
    if (is_new) {
      entry->second = builder_.value(OpKind::Convert, {value}, kernel_.type(value));
      kernel_[entry->second].name = kernel_[value].name;
      schedule_.layouts[entry->second] = schedule_.frames[kernel_[entry->second].def] = wanted;
    }
    return entry->second;
  }

  ValueId product_operand(OpId dot, Side side) {
    const ValueId value = kernel_[dot].operands[side == Side::Left ? 0 : 1];
    const ir::Type type = kernel_.type(value);
    const layout::ProductShape product = schedule_.products[dot];
    const Layout fragments =
        operand_layout(schedule_.frames[dot], kernel_.shape(kernel_[dot].result()), type.shape, side, product);
    Layout held = schedule_.layouts[value];
    if (product.by_warpgroups) {
      if (side == Side::Left && held && same_threads(held, fragments)) return value;
    } else if (product.uses_tensor_cores()) {
      if (held && same_threads(held, fragments)) return value;
      const bool is_small = fragments.register_count() * bit_width(type.dtype) <= max_resident_bits;
      if (is_small && (!held || (side == Side::Left && loop_depths_[value] < loop_depth_)))
        return convert(value, fragments);
    }
    if (!held) held = layout::blocked(type.shape, type.rank() - 1, 128 / bit_width(type.dtype), context_.knobs.warps);

    if (product.uses_tensor_cores() && product.element_bits == 4) {
      if (const ValueId staged = stage_in_pairs(value, held, fragments, side)) return staged;
    }
    // Products that read one operand alike share its place. With warpgroups, assigning roles sees to that.
    ValueId& staged = stages_[{value, side, fragments.registers, fragments.threads}];
    if (staged && product.uses_tensor_cores() && !context_.target.has_warpgroups()) return staged;
    const layout::Steps order = staging_order(type, held, side, product);
    const int bytes = shared_element_bytes(type.dtype);
    staged = builder_.value(OpKind::Stage, {value}, type);
    schedule_.frames[kernel_[staged].def] = held;
    const int inner = box_axis(value, order, side, product);
    schedule_.shared[staged] =
        inner >= 0 ? layout::boxed(type.shape, inner, bytes)
                   : swizzled(order, bytes, vector_access(held, order, bytes), read_access(fragments, order, bytes));
    return staged;
  }

  /// If the copy engine could write the operand, or a warpgroup reads it, the axis that its rows run along. Else -1.
  int box_axis(ValueId value, const layout::Steps& order, Side side, layout::ProductShape product) const {
    if (!facts_ || !product.uses_tensor_cores() || product.run != 0) return -1;
    const ir::Shape& shape = kernel_.shape(value);
    const int summed = layout::summed_axis(shape, side);
    const int across = layout::other_axis(shape, summed);
    const LoadedOperand source = loaded_operand(kernel_, value);
    const Box box = source.load ? box_of(kernel_, *facts_, context_, source.load) : Box{"it is computed"};
    const bool runs_across = box ? (box.inner == across) != source.is_transposed
                                 : layout::contains(layout::axis_steps(shape, across), order[0]);
    if (!product.by_warpgroups)
      return !box || (runs_across && product.element_bits == 8) ? -1 : runs_across ? across : summed;
    return runs_across && product.element_bits == 16 && 2 * shape[across] >= layout::min_box_row_bytes ? across
                                                                                                       : summed;
  }

  /// Stages 4-bit values as the bytes that fragments are made of, if a thread can hold both halves of each.
  ValueId stage_in_pairs(ValueId value, Layout held, const Layout& fragments, Side side) {
    const ir::Type type = kernel_.type(value);
    const int summed = layout::summed_axis(type.shape, side);
    const layout::Steps along = layout::axis_steps(type.shape, summed);
    if (!layout::contains(held.registers, along[0])) {
      held = layout::blocked(type.shape, summed, 32, context_.knobs.warps);
      if (!layout::contains(held.registers, along[0])) return {};
      value = held_as(value, held);
    }
    return stage_rows(value, held, fragments, summed);
  }

  /// Stages values in rows along `axis`, for a reader that holds them as `wanted`.
  ValueId stage_rows(ValueId value, const Layout& held, const Layout& wanted, int axis) {
    const ir::Type type = kernel_.type(value);
    const layout::Step paired = bit_width(type.dtype) < 8 ? layout::axis_steps(type.shape, axis)[0] : 0;
    const int bytes = shared_element_bytes(type.dtype);
    const auto whole = [&](const Layout& of) { return Layout{layout::without(of.registers, paired), of.threads}; };
    const layout::Steps order = layout::without(row_order(type.shape, axis), paired);
    const ValueId staged = builder_.value(OpKind::Stage, {value}, type);
    schedule_.frames[kernel_[staged].def] = held;
    schedule_.shared[staged] =
        swizzled(order, bytes, vector_access(whole(held), order, bytes), read_access(whole(wanted), order, bytes));
    schedule_.shared[staged].paired = paired;
    return staged;
  }

  /// Rows are stored as their writer holds them. Only 8-bit fragments need them to run along the summed axis, since
  /// `ldmatrix` transposes 16-bit ones, and wider ones are read a word at a time.
  static layout::Steps staging_order(const ir::Type& type, const Layout& held, Side side,
                                     layout::ProductShape product) {
    const int summed = layout::summed_axis(type.shape, side);
    const layout::Steps along = summed_steps(type.shape, side, product);
    const layout::Steps across = layout::axis_steps(type.shape, 2 * type.rank() - 3 - summed);
    const layout::Steps batch = type.rank() == 3 ? layout::axis_steps(type.shape, 0) : layout::Steps{};
    const layout::Step fastest = layout::joined(held.registers, held.threads)[0];
    const bool runs_across = !across.empty() && (fastest == across[0] || held.threads[0] == across[0]) &&
                             !(product.uses_tensor_cores() && product.element_bits == 8);
    return layout::joined(runs_across ? layout::joined(across, along) : layout::joined(along, across), batch);
  }

  ir::Kernel& kernel_;
  PassContext& context_;
  Schedule& schedule_;
  ir::Builder builder_;
  std::optional<Facts> facts_;  ///< Only where there are boxes to find.
  int loop_depth_ = 0;
  IdMap<ValueId, int> loop_depths_;
  std::map<std::pair<ValueId, layout::Steps>, ValueId> moves_;
  std::map<std::tuple<ValueId, Side, layout::Steps, layout::Steps>, ValueId> stages_;  ///< In the current region.
};

}  // namespace

void insert_conversions(ir::Kernel& kernel, PassContext& context) {
  kernel.body = ConversionInserter(kernel, context).visit(kernel.body);
  hoist_invariants(kernel);
}

}  // namespace tile::passes
