#include "layout/fragments.h"

#include <algorithm>

namespace tile::layout {
namespace {

// In every `mma` operand and result, lanes form 8 groups of 4. The groups take 8 rows (columns, on the right), and a
// group's 4 lanes take consecutive words along the other axis.
constexpr int group_bits = 3;
constexpr int quad_bits = 2;

Steps part(const Steps& steps, size_t begin, size_t end) {
  return {steps.begin() + static_cast<int>(std::min(begin, steps.size())),
          steps.begin() + static_cast<int>(std::min(end, steps.size()))};
}

Step take_last(Steps& steps) {
  const Step step = steps.back();
  steps.pop_back();
  return step;
}

int packed_bits(ProductShape product) { return log2(32 / product.element_bits); }

/// Without tensor cores, a thread takes up to 4 x 4 neighbours, and a warp 4 x 8 of those patches.
Layout patch_layout(Steps rows, Steps columns, Steps batches, int warps) {
  Layout layout;
  int spare = static_cast<int>(rows.size() + columns.size() + batches.size()) - lane_bits - log2(warps);
  const auto take_first = [](Steps& steps) {
    const Step step = steps.front();
    steps.erase(steps.begin());
    return step;
  };
  for (Steps* axis : {&columns, &columns, &rows, &rows}) {
    if (!axis->empty() && spare-- > 0) layout.registers.push_back(take_first(*axis));
  }
  for (int bit = 0; bit < lane_bits + log2(warps); ++bit) {
    const bool wants_column = bit < lane_bits ? bit < group_bits : columns.size() > rows.size();
    Steps& wanted = wants_column ? columns : rows;
    Steps& other = wants_column ? rows : columns;
    Steps& from = !wanted.empty() ? wanted : !other.empty() ? other : batches;
    layout.threads.push_back(from.empty() ? 0 : take_first(from));
  }
  layout.registers = joined(joined(joined(layout.registers, columns), rows), batches);
  return layout;
}

}  // namespace

Steps accumulator_registers(const Extents& result, ProductShape product) {
  if (!product.uses_tensor_cores()) return {};
  const int rank = static_cast<int>(result.size());
  return joined(part(axis_steps(result, rank - 1), 0, 1),
                part(axis_steps(result, rank - 2), group_bits, log2(product.m)));
}

Layout accumulator_layout(const Extents& shape, ProductShape product, int warps, bool whole_rows) {
  const int rank = static_cast<int>(shape.size());
  Steps rows = axis_steps(shape, rank - 2);
  Steps columns = axis_steps(shape, rank - 1);
  Steps batches = rank == 3 ? axis_steps(shape, 0) : Steps{};
  if (!product.uses_tensor_cores()) return patch_layout(rows, columns, batches, warps);

  Layout layout{accumulator_registers(shape, product),
                joined(part(columns, 1, 1 + quad_bits), part(rows, 0, group_bits))};
  rows = part(rows, log2(product.m), rows.size());
  columns = part(columns, log2(product.n), columns.size());
  int bit = 0;
  for (; product.by_warpgroups && bit < log2(warpgroup_warps); ++bit) {
    layout.threads.push_back(rows.front());
    rows.erase(rows.begin());
  }
  const auto free_warps = static_cast<int>(layout.threads.size());
  for (; bit < log2(warps); ++bit) {
    const bool is_tall = rows.size() + log2(product.m) >= columns.size() + log2(product.n);
    const bool splits_rows = !rows.empty() && (whole_rows || product.by_warpgroups || is_tall || columns.empty());
    Steps& from = !batches.empty() ? batches : splits_rows ? rows : columns;
    layout.threads.push_back(from.empty() ? 0 : take_last(from));
  }
  std::sort(layout.threads.begin() + free_warps, layout.threads.end());
  layout.registers = joined(joined(joined(layout.registers, columns), rows), batches);
  return layout;
}

LinearMap operand_map(const Extents& result, const Extents& operand, Side side) {
  std::vector<int64_t> axes(operand.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) axes[axis] = static_cast<int64_t>(axis);
  axes[summed_axis(operand, side)] = -1;
  return axis_map(result, operand, axes);
}

Steps summed_steps(const Extents& operand, Side side, ProductShape product) {
  Steps steps = axis_steps(operand, summed_axis(operand, side));
  if (product.run == 0) return steps;
  const auto quad = steps.begin() + log2(product.run);
  std::rotate(steps.begin() + packed_bits(product), quad, quad + quad_bits);
  return steps;
}

Steps fragment_registers(const Extents& operand, Side side, ProductShape product) {
  const Steps summed = summed_steps(operand, side, product);
  if (!product.uses_tensor_cores()) return {};
  const int packed = packed_bits(product);
  Steps registers = part(summed, 0, packed);
  if (side == Side::Left) {
    const Steps rows = axis_steps(operand, static_cast<int>(operand.size()) - 2);
    registers = joined(registers, part(rows, group_bits, log2(product.m)));
  }
  return joined(registers, part(summed, packed + quad_bits, log2(product.k)));
}

Layout operand_layout(const Layout& accumulator, const Extents& result, const Extents& operand, Side side,
                      ProductShape product) {
  const Steps summed = summed_steps(operand, side, product);
  Layout layout = accumulator.through(operand_map(result, operand, side));
  if (!product.uses_tensor_cores()) return {joined(layout.registers, summed), layout.threads};

  const int outer_axis = static_cast<int>(operand.size()) - (side == Side::Left ? 2 : 1);
  const int packed = packed_bits(product);
  const Steps lanes =
      joined(part(summed, packed, packed + quad_bits), part(axis_steps(operand, outer_axis), 0, group_bits));
  std::copy(lanes.begin(), lanes.end(), layout.threads.begin());
  const Steps leading =
      joined(fragment_registers(operand, side, product), part(summed, log2(product.k), summed.size()));
  layout.registers = joined(leading, without(layout.registers, combined(leading) | combined(lanes)));
  return layout;
}

}  // namespace tile::layout
