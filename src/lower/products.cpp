#include "lower/products.h"

#include <fmt/core.h>

#include "lower/arithmetic.h"
#include "lower/channels.h"
#include "lower/global_memory.h"
#include "lower/group_products.h"
#include "lower/outbox.h"
#include "lower/shared_memory.h"
#include "lower/turns.h"
#include "support/check.h"

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;
using layout::Side;

/// One operand of a product, a slice along the summed axis at a time.
class Operand {
 public:
  Operand(Lowering& lowering, ir::OpId dot, Side side)
      : lowering_(lowering), name_(side == Side::Left ? "left" : "right") {
    const Op& op = lowering.kernel[dot];
    const ValueId value = op.operands[side == Side::Left ? 0 : 1];
    const ir::Shape& shape = lowering.kernel.shape(value);
    const ir::Shape& result = lowering.kernel.shape(op.result());
    const layout::ProductShape product = lowering.schedule.products[dot];
    const Steps summed = summed_steps(shape, side, product);
    within_.assign(summed.begin(), summed.begin() + layout::log2(product.k));
    slices_.assign(summed.begin() + layout::log2(product.k), summed.end());
    from_result_ = operand_map(result, shape, side);
    dtype_ = lowering.kernel.dtype(value);
    rounds_to_tf32_ = dtype_ == DType::F32 && product.uses_tensor_cores();
    slice_layout_ = operand_layout(lowering.schedule.frames[dot], result, shape, side, product);
    shared_ = lowering.shared.get(value);
    if (!shared_) held_ = lowering.in_registers(value, shape, slice_layout_, fragment_registers(shape, side, product));
    slice_layout_.registers = layout::without(slice_layout_.registers, layout::combined(slices_));
    if (shared_ && !product.uses_tensor_cores()) {
      slice_layout_ = led_by(
          slice_layout_, vector_access(slice_layout_, shared_.layout.order, shared_.layout.element_bytes).registers);
    }
  }

  int64_t slice_count() const { return int64_t{1} << slices_.size(); }

  void begin_slice(const Code& slice) {
    start_ = Point().with(slice, slices_);
    current_ = held_;
    if (!shared_ && !rounds_to_tf32_) return;
    current_ = Registers::declare(lowering_.out, name_, dtype_, slice_layout_);
    if (shared_) read_block(lowering_, current_, shared_, start_);
    if (!rounds_to_tf32_) return;
    for_each(lowering_.out, start_, slice_layout_.registers, "r", [&](const Point& point) {
      current_.set(lowering_.out, point, primitive("to_tf32", dtype_, {(shared_ ? current_ : held_).get(point)}));
    });
  }

  const Code& array() const { return current_.array; }
  Code fragment(const Point& in_result) const { return current_.index(start_.plus(in_result.through(from_result_))); }
  Code lane(const Point& in_result, const Code& k) const {
    return current_.get(in_result.through(from_result_).with(k, within_));
  }

 private:
  Lowering& lowering_;
  std::string name_;
  DType dtype_;
  bool rounds_to_tf32_;
  Steps within_;  ///< The summed axis's bits inside a slice, and those that pick the slice.
  Steps slices_;
  LinearMap from_result_;
  Layout slice_layout_;
  SharedBlock shared_;
  Registers held_;
  Registers current_;
  Point start_;
};

/// Goes down one column of a warp's tiles and up the next, so that neighbours share an operand, which is read once.
Steps back_and_forth(const Steps& tiles, const ir::Shape& shape) {
  const Step rows = layout::combined(layout::axis_steps(shape, static_cast<int>(shape.size()) - 2));
  const Steps down = layout::without(tiles, ~rows);
  Steps across = layout::without(tiles, rows);
  if (!across.empty()) across[0] ^= layout::combined(down);
  return layout::joined(down, across);
}

void write_staged(Lowering& lowering, ir::OpId id, ValueId value, const SharedBlock& block) {
  const Layout& frame = lowering.schedule.frames[id];
  const Steps vector = stored_vector(frame, block.layout);
  write_block(lowering, block, lowering.in_registers(value, lowering.kernel.shape(value), frame, vector));
}

void fetch(Lowering& lowering, ir::OpId id) {
  const Op& op = lowering.kernel[id];
  const ir::Type& part = lowering.kernel.type(op.result());
  const ir::Shape& whole = lowering.kernel.shape(op.operands[0]);
  Step start = 0;
  for (size_t axis = 0; axis < whole.size(); ++axis)
    start = static_cast<Step>(start * whole[axis] + op.attrs.axes[axis]);
  const Registers result =
      Registers::declare(lowering.out, lowering.name_of(op.result(), "part"), part.dtype, lowering.schedule.frames[id]);
  read_block(lowering, {result.array, result.layout.through(layout::projection(part.shape, whole))},
             lowering.shared.get(op.operands[0]), Point().moved(start));
  lowering.registers[op.result()] = result;
}

}  // namespace

Registers accumulator(Lowering& lowering, ir::OpId dot, bool needs_zeros) {
  const Op& op = lowering.kernel[dot];
  const ir::Type& type = lowering.kernel.type(op.result());
  const bool adds = op.operands.size() == 3;
  const ValueId home = lowering.storage.home[op.result()];
  Registers sums = home ? lowering.registers.get(home)
                        : Registers::declare(lowering.out, lowering.name_of(op.result(), "product"), type.dtype,
                                             lowering.schedule.frames[dot], !adds && needs_zeros);
  if (adds) {
    lowering.copy_into(sums, op.operands[2], type.shape);
  } else if (home && needs_zeros) {
    lowering.for_each_register(sums.layout, [&](const Point& point) {
      sums.set(lowering.out, point, literal({type.dtype, 0}));
    });
  }
  return sums;
}

void lower_dot(Lowering& lowering, ir::OpId dot) {
  const layout::ProductShape product = lowering.schedule.products[dot];
  if (product.by_warpgroups) return lower_group_product(lowering, dot);
  const ValueId result = lowering.kernel[dot].result();
  Writer& out = lowering.out;
  Operand left(lowering, dot, Side::Left);
  Operand right(lowering, dot, Side::Right);
  const Registers sums = accumulator(lowering, dot, true);
  const DType dtype = sums.dtype();
  const Steps tiles = layout::without(sums.layout.registers,
                                      layout::combined(accumulator_registers(lowering.kernel.shape(result), product)));

  const auto multiply_tile = [&](const Point& point) {
    out.call(primitive(
        fmt::format("mma<{}, {}, {}>", product.m, product.n, product.k), dtype,
        {sums.array, sums.index(point), left.array(), left.fragment(point), right.array(), right.fragment(point)}));
  };
  const auto multiply_lanes = [&](const Code& k) {
    for_each(out, {}, tiles, "r", [&](const Point& point) {
      const std::vector<Code> terms = {cast_code(left.lane(point, k), dtype), cast_code(right.lane(point, k), dtype),
                                       sums.get(point)};
      sums.set(out, point, lane_code(OpKind::Fma, terms, true));
    });
  };
  const auto multiply_slice = [&](const Code& slice) {
    left.begin_slice(slice);
    right.begin_slice(slice);
    product.uses_tensor_cores()
        ? for_each(out, {}, back_and_forth(tiles, lowering.kernel.shape(result)), "j", multiply_tile)
        : out.repeat("e", 0, product.k, multiply_lanes);
  };
  out.repeat("slice", 0, left.slice_count(), multiply_slice, product.uses_tensor_cores());
  lowering.registers[result] = sums;
}

void lower_staging(Lowering& lowering, ir::OpId id) {
  const Op& op = lowering.kernel[id];
  Writer& out = lowering.out;
  switch (op.kind) {
    case OpKind::Convert: return lower_convert(lowering, id);
    case OpKind::Fetch: return fetch(lowering, id);
    case OpKind::Commit: return out.call(primitive("commit_copies", DType::Bool));
    case OpKind::Await: return out.call(primitive(fmt::format("wait_copies<{}>", op.attrs.param), DType::Bool));
    case OpKind::Sync: show_to_groups(lowering); return out.barrier();
    case OpKind::Send:
    case OpKind::Receive:
    case OpKind::Foresee:
    case OpKind::Glance:
    case OpKind::Received:
    case OpKind::Free: return lower_channel_op(lowering, id);
    case OpKind::TakeTurn: return take_turn(lowering);
    case OpKind::PassTurn: return pass_turn(lowering);
    case OpKind::Drain: return drain_deferred_store(lowering, op.attrs.param == 1);
    case OpKind::Stage: {
      const std::string name = lowering.name_of(op.operands[0], "operand") + "_shared";
      const SharedBlock block = declare_shared(lowering, name, lowering.schedule.shared[op.result()]);
      write_staged(lowering, id, op.operands[0], block);
      lowering.shared[op.result()] = block;
      const ir::OpId dot = lowering.storage.users[op.result()][0];
      if (!lowering.schedule.products[dot].by_warpgroups) return;
      show_to_groups(lowering);
      // Otherwise the barrier would stand in the product's loop, where the warpgroups may be taking turns.
      if (lowering.storage.nesting.owner(dot) != lowering.storage.nesting.owner(id)) out.barrier();
      return;
    }
    case OpKind::Ring: {
      SharedBlock ring{{}, lowering.schedule.shared[op.result()]};
      ring.address = out.buffer(lowering.name_of(op.result(), "operand") + "_ring",
                                ring.layout.bytes() * op.attrs.param, ring.buffer, ring.layout.alignment());
      out.touch({Touch::Space::Shared, ring.buffer, Touch::Mode::Write});
      lowering.shared[op.result()] = ring;
      return;
    }
    case OpKind::Slot: {
      const SharedBlock ring = lowering.shared.get(op.operands[0]);
      const Code slot = out.let("in_slot", lowering.scalar(op.operands[1]));
      lowering.shared[op.result()] = {ring.address + slot * integer(ring.layout.bytes()), ring.layout};
      return;
    }
    case OpKind::Put: {
      const SharedBlock slot = lowering.shared.get(op.operands[0]);
      const ir::OpId source = lowering.kernel[op.operands[1]].def;
      if (lowering.schedule.accesses[source].is_async) return lower_async_load(lowering, source, slot);
      return write_staged(lowering, id, op.operands[1], slot);
    }
    case OpKind::Release:
      for (const ValueId ring : op.operands)
        out.touch({Touch::Space::Shared, lowering.shared.get(ring).buffer, Touch::Mode::Settled});
      return;
    default: TILE_BUG("`{}` does not stage anything", info(op.kind).name);
  }
}

}  // namespace tile::lower
