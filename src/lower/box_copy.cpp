#include "lower/box_copy.h"

#include <fmt/core.h>

#include <algorithm>

#include "layout/boxes.h"

namespace tile::lower {
namespace {

Code listed(std::vector<Code> coordinates) { return {Code::Kind::List, DType::I32, "", std::move(coordinates)}; }

}  // namespace

BoxCopy::BoxCopy(Lowering& lowering, const ir::Op& access, const passes::Box& box, const layout::SharedLayout& shared)
    : lowering_(lowering), op_(access), axes_(box.axes) {
  const int param = access.attrs.param;
  const std::vector<Expr>& extents = lowering.kernel.signature.params[param].shape;
  const ir::Shape shape = lowering.kernel.operand_shape(access);
  const Steps stored_rows =
      layout::without(layout::axis_steps(shape, layout::other_axis(shape, box.inner)), ~layout::combined(shared.order));
  const int rows = std::min(1 << stored_rows.size(), layout::max_box_rows);
  const int columns = shared.row_bytes / shared.element_bytes;
  copies_.assign(shared.order.begin() + layout::log2(int64_t{rows} * columns), shared.order.end());

  TensorMapSpec spec{shared.element_bytes, shared.row_bytes, {{extents[axes_[0]], 1, columns}}};
  for (size_t k = 1; k < axes_.size(); ++k) {
    const Expr& extent = extents[axes_[k]];
    const Expr stride = Expr::leaf(ExprOp::Stride, param, axes_[k]);
    spec.axes.push_back({extent, Expr::apply(ExprOp::Max, {stride, 0}), axes_[k] == box.row_axis ? rows : 1});
    if (lowering.context.assumptions.is_workspace(param)) continue;
    lowering.context.require_narrow(stride, true);
    lowering.context.require(
        Expr::apply(ExprOp::Or, {Expr::apply(ExprOp::Ge, {stride, 0}), Expr::apply(ExprOp::Le, {extent, 1})}));
  }
  const int form = (box.row_axis * 2 * layout::max_box_rows + rows) * 2 * layout::max_box_row_bytes + shared.row_bytes;
  map_ = lowering.interface.tensor_map(param, form, std::move(spec));
}

/// A coordinate has 32 bits. One that may need more is moved to where it is still outside the tensor, and aligned.
std::vector<Code> BoxCopy::coordinates(const Point& corner) const {
  const ir::Shape shape = lowering_.kernel.operand_shape(op_);
  const int64_t limit = passes::Assumptions::narrow_limit;
  std::vector<Code> result;
  for (const int axis : axes_) {
    const ir::ValueId index = op_.indices()[axis];
    Code at = lowering_.lane(index, shape, corner);
    if (!lowering_.facts.range(index).within(passes::range_of(DType::I32))) {
      at = primitive("maximum", DType::I64, {as(at, DType::I64), integer(-limit, DType::I64)});
      at = primitive("minimum", DType::I64, {at, integer(limit, DType::I64)});
    }
    result.push_back(as(at, DType::I32));
  }
  return result;
}

std::vector<Code> BoxCopy::moved(std::vector<Code> coordinates, const Point& by) const {
  const ir::Shape shape = lowering_.kernel.operand_shape(op_);
  for (size_t k = 0; k < axes_.size(); ++k) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (lowering_.facts.slope(op_.indices()[axes_[k]], axis, true) == 1)
        coordinates[k] = coordinates[k] + by.number(layout::axis_steps(shape, axis));
    }
  }
  return coordinates;
}

Code BoxCopy::load(const Code& address, const Code& barrier, const Point& corner) const {
  return primitive(fmt::format("load_box<{}>", axes_.size()), DType::Bool,
                   {address, map_, barrier, listed(coordinates(corner))});
}

Code BoxCopy::store(const Code& address, std::vector<Code> coordinates) const {
  return primitive(fmt::format("store_box<{}>", axes_.size()), DType::Bool,
                   {map_, address, listed(std::move(coordinates))});
}

}  // namespace tile::lower
