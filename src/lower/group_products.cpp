#include "lower/group_products.h"

#include <fmt/core.h>

#include <algorithm>

#include "layout/boxes.h"
#include "lower/products.h"
#include "passes/warpgroups.h"

namespace tile::lower {
namespace {

using layout::Side;

constexpr int descriptor_unit_bits = 4;

/// One operand, as the instruction takes it: by a descriptor, or for a left one from registers.
class GroupOperand {
 public:
  GroupOperand(Lowering& lowering, ir::OpId dot, Side side) {
    const ir::Op& op = lowering.kernel[dot];
    const ir::ValueId value = op.operands[side == Side::Left ? 0 : 1];
    const ir::Shape& shape = lowering.kernel.shape(value);
    const ir::Shape& result = lowering.kernel.shape(op.result());
    const layout::ProductShape product = lowering.schedule.products[dot];
    const Layout& frame = lowering.schedule.frames[dot];
    const Steps summed = layout::axis_steps(shape, layout::summed_axis(shape, side));
    slices_.assign(summed.begin() + layout::log2(product.k), summed.end());
    from_result_ = operand_map(result, shape, side);

    const SharedBlock block = lowering.shared.get(value);
    if (!block) {
      held_ = lowering.in_registers(value, shape, operand_layout(frame, result, shape, side, product),
                                    fragment_registers(shape, side, product));
      return;
    }
    if (block.buffer >= 0) lowering.out.touch({Touch::Space::Shared, block.buffer, Touch::Mode::Read});
    is_transposed_ = block.layout.order[0] != summed[0];
    // Every part starts on a multiple of 8 rows, where the swizzle changes nothing.
    const Steps groups(frame.threads.begin() + layout::lane_bits + layout::log2(layout::warpgroup_warps),
                       frame.threads.end());
    const Point part = Point().with(group_number(lowering), groups).through(from_result_);
    for (const Step offset : block.layout.offset.images) distance_.images.push_back(offset >> descriptor_unit_bits);
    const int row_bytes = block.layout.row_bytes;
    const int64_t next_strip = is_transposed_ ? int64_t{row_bytes} << summed.size() : 1 << descriptor_unit_bits;
    descriptor_ =
        lowering.out.constant(side == Side::Left ? "left_at" : "right_at",
                              primitive(fmt::format("describe<{}>", row_bytes), DType::U64,
                                        {block.address + part.number(block.layout.offset), integer(next_strip),
                                         integer(int64_t{layout::swizzled_rows} * row_bytes)}));
  }

  int64_t slice_count() const { return int64_t{1} << slices_.size(); }
  bool is_transposed() const { return is_transposed_; }
  const Registers& held() const { return held_; }

  std::vector<Code> arguments(const Code& slice, const Point& in_result) const {
    const Point point = in_result.through(from_result_).with(slice, slices_);
    if (held_) return {held_.array, held_.index(point)};
    return {descriptor_ + point.number(distance_)};
  }

 private:
  Steps slices_;
  LinearMap from_result_;
  Registers held_;
  Code descriptor_;
  LinearMap distance_;  ///< From a position to what a descriptor adds to reach it.
  bool is_transposed_ = false;
};

/// An instruction's sums must fit in the registers that a thread has when it starts.
int most_columns(const Lowering& lowering) {
  const int warps = lowering.context.knobs.warps;
  // One warpgroup and its producer may share a multiprocessor with another thread block.
  const bool may_share = warps == layout::warpgroup_warps && !lowering.schedule.roles.channels.empty();
  return warps > 16 ? 64 : warps > 8 || may_share ? 128 : 256;
}

void pin(Writer& out, const std::vector<Code>& arrays) {
  for (const Code& array : arrays) out.call(primitive("pin", DType::Bool, {array}));
}

}  // namespace

Code group_number(const Lowering& lowering) {
  return binary(">>", lowering.warp, integer(layout::log2(layout::warpgroup_warps)));
}

void lower_group_product(Lowering& lowering, ir::OpId dot) {
  const ir::Op& op = lowering.kernel[dot];
  const ir::Shape& shape = lowering.kernel.shape(op.result());
  Writer& out = lowering.out;
  const GroupOperand left(lowering, dot, Side::Left);
  const GroupOperand right(lowering, dot, Side::Right);
  const Registers sums = accumulator(lowering, dot, false);

  // The registers start with one instruction's: a fragment, and then its further columns.
  const Steps columns = layout::axis_steps(shape, static_cast<int>(shape.size()) - 1);
  const Steps& registers = sums.layout.registers;
  auto next = registers.begin() + std::ssize(accumulator_registers(shape, lowering.schedule.products[dot]));
  int width = lowering.schedule.products[dot].n;
  for (; width < most_columns(lowering) && next != registers.end() && layout::contains(columns, *next); ++next)
    width *= 2;
  const std::string name =
      left.held() ? fmt::format("group_mma_registers<{}, {}>", width, right.is_transposed())
                  : fmt::format("group_mma<{}, {}, {}, {}>", width, type_name(lowering.kernel.dtype(op.operands[0])),
                                left.is_transposed(), right.is_transposed());

  std::vector<Code> arrays = {sums.array};
  if (left.held()) arrays.push_back(left.held().array);
  const bool adds = op.operands.size() == 3;
  pin(out, {arrays.begin() + (adds ? 0 : 1), arrays.end()});
  out.call(primitive("fence_products", DType::Bool));
  out.repeat("slice", 0, left.slice_count(), [&](const Code& slice) {
    for_each(out, {}, {next, registers.end()}, "j", [&](const Point& point) {
      std::vector<Code> args = {sums.array, sums.index(point)};
      for (const GroupOperand* operand : {&left, &right}) {
        for (const Code& arg : operand->arguments(slice, point)) args.push_back(arg);
      }
      args.push_back(adds ? truth(true) : binary("<", integer(0), slice));
      out.call(primitive(name, sums.dtype(), std::move(args)));
    });
  });
  out.call(primitive("commit_products", DType::Bool));
  lowering.running.push_back(std::move(arrays));
  lowering.registers[op.result()] = sums;
  if (!lowering.schedule.timings[dot].runs_on) finish_products(lowering, 0);
}

void pin_running_sums(Lowering& lowering, const ir::Op& loop, const std::function<bool(ir::OpId)>& is_wanted) {
  for (const ir::OpId id : loop.regions[0].ops) {
    const auto& timing = lowering.schedule.timings[id];
    if (!timing.runs_on || timing.is_late || !is_wanted(id)) continue;
    const ir::ValueId home = lowering.storage.home[lowering.kernel[id].result()];
    if (const Registers sums = home ? lowering.registers.get(home) : Registers()) pin(lowering.out, {sums.array});
  }
}

void finish_products(Lowering& lowering, int pending) {
  lowering.out.call(primitive(fmt::format("wait_products<{}>", pending), DType::Bool));
  std::vector<Code> pinned;
  for (; std::ssize(lowering.running) > pending; lowering.running.erase(lowering.running.begin())) {
    for (const Code& array : lowering.running.front()) {
      const auto is_it = [&](const Code& other) { return other.text() == array.text(); };
      if (std::none_of(pinned.begin(), pinned.end(), is_it)) pinned.push_back(array);
    }
  }
  pin(lowering.out, pinned);
}

void show_to_groups(Lowering& lowering) {
  if (passes::has_group_products(lowering.kernel, lowering.schedule))
    lowering.out.call(primitive("fence_async_proxy", DType::Bool));
}

}  // namespace tile::lower
