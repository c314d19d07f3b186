#include "layout/boxes.h"

#include <algorithm>

namespace tile::layout {

SharedLayout boxed(const Steps& order, int element_bytes, int row_bytes) {
  SharedLayout shared{order, element_bytes, {}, row_bytes};
  for (size_t bit = 0; bit < order.size(); ++bit) {
    const Step plain = element_bytes << bit;
    shared.offset.images.resize(std::max<size_t>(shared.offset.images.size(), log2(order[bit]) + 1));
    shared.offset.images[log2(order[bit])] = plain ^ (plain >> log2(swizzled_rows) & (row_bytes - 16));
  }
  return shared;
}

SharedLayout boxed(const Extents& shape, int inner, int element_bytes) {
  const auto row_bytes = static_cast<int>(std::min<int64_t>(shape[inner] * element_bytes, max_box_row_bytes));
  const Steps along = axis_steps(shape, inner);
  const auto row_end = along.begin() + log2(row_bytes / element_bytes);
  Steps order =
      joined(joined({along.begin(), row_end}, axis_steps(shape, other_axis(shape, inner))), {row_end, along.end()});
  order = joined(order, without(projection(shape, shape).images, combined(order)));
  return boxed(order, element_bytes, row_bytes);
}

std::optional<SharedLayout> outbox(const Layout& held, const Extents& shape, int inner, int element_bytes) {
  if (shape.size() < 2 || inner < std::ssize(shape) - 2 || held.copies() != 0) return std::nullopt;
  const Step in_warp = combined(held.registers) | combined(held.lanes());
  const auto leading = [&](int axis, int most) {
    Steps steps;
    for (const Step step : axis_steps(shape, axis)) {
      if ((in_warp & step) == 0 || 1 << steps.size() == most) break;
      steps.push_back(step);
    }
    return steps;
  };
  const Steps row = leading(inner, max_box_row_bytes / element_bytes);
  const Steps rows = leading(other_axis(shape, inner), outbox_rows);
  const Steps order = joined(row, rows);
  const int row_bytes = element_bytes << row.size();
  if (row_bytes < min_box_row_bytes || 1 << rows.size() != outbox_rows ||
      !without(held.lanes(), combined(order)).empty())
    return std::nullopt;
  return boxed(order, element_bytes, row_bytes);
}

}  // namespace tile::layout
