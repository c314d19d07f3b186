#include "passes/boxes.h"

#include <fmt/core.h>

#include <algorithm>

#include "layout/boxes.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr size_t max_box_rank = 5;

class BoxFinder {
 public:
  BoxFinder(const ir::Kernel& kernel, const Facts& facts, const PassContext& context, ir::OpId access)
      : kernel_(kernel),
        facts_(facts),
        context_(context),
        op_(kernel[access]),
        plan_(context.schedule.accesses[access]),
        param_(kernel.signature.params[op_.attrs.param]),
        shape_(kernel.operand_shape(op_)) {}

  Box run() {
    std::string obstacle = check_tensor();
    if (obstacle.empty()) obstacle = find_axes();
    if (obstacle.empty()) obstacle = find_edges();
    return obstacle.empty() ? box_ : Box{obstacle};
  }

 private:
  bool is_load() const { return op_.kind == OpKind::Load; }

  std::string check_tensor() const {
    if (param_.kind != ParamKind::Tensor) return fmt::format("`{}` is a pointer, and has no extents", param_.name);
    if (param_.optional) return fmt::format("`{}` is optional", param_.name);
    if (param_.shape.size() > max_box_rank) return fmt::format("`{}` has more than {} axes", param_.name, max_box_rank);
    if (bit_width(param_.dtype) < 8 || param_.dtype == DType::Bool) return "its elements are less than a byte";
    if (is_load() && !is_read_only(kernel_.signature, op_.attrs.param))
      return fmt::format("`{}` may be written by this kernel", param_.name);
    const Op& other = kernel_.def(op_.data());
    if (is_load() && (other.kind != OpKind::Const || other.attrs.bits != 0)) return "its masked lanes are not zero";
    if (!context_.assumptions.narrow || !plan_.aligned || plan_.width * bit_width(param_.dtype) != 128)
      return "its rows are not known to be contiguous and to start on 16 bytes";
    if (shape_.size() < 2 || plan_.axis < std::ssize(shape_) - 2 ||
        shape_[plan_.axis] * bit_width(param_.dtype) < int64_t{8} * layout::min_box_row_bytes ||
        shape_[layout::other_axis(shape_, plan_.axis)] < layout::swizzled_rows)
      return fmt::format("it is smaller than {} rows of {} bytes", layout::swizzled_rows, layout::min_box_row_bytes);
    return {};
  }

  /// Each axis of the block must step along one axis of the tensor, and no two along the same.
  std::string find_axes() {
    const char* obstacle = "it is not a rectangle of the tensor";
    std::vector<int> along(shape_.size(), -1);
    for (int index = 0; index < std::ssize(op_.indices()); ++index) {
      if (!facts_.needs_no_layout(op_.indices()[index])) return obstacle;
      for (int axis = 0; axis < std::ssize(shape_); ++axis) {
        const std::optional<int64_t> slope = facts_.slope(op_.indices()[index], axis, true);
        if (slope == 0) continue;
        if (slope != 1 || along[axis] >= 0 || std::count(along.begin(), along.end(), index) > 0) return obstacle;
        along[axis] = index;
      }
    }
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (shape_[axis] > 1 && along[axis] < 0) return obstacle;
    }
    box_.inner = plan_.axis;
    box_.row_axis = along[layout::other_axis(shape_, plan_.axis)];
    box_.axes = {along[plan_.axis]};
    for (int index = static_cast<int>(op_.indices().size()) - 1; index >= 0; --index) {
      if (index != box_.axes[0]) box_.axes.push_back(index);
    }
    return {};
  }

  bool is_extent(ValueId value, int axis) const {
    const Op& op = kernel_.def(value);
    if (op.kind == OpKind::Extent) return op.attrs.param == op_.attrs.param && op.attrs.axis == axis;
    if (op.kind == OpKind::Dim) return same(param_.shape[axis], Expr::leaf(ExprOp::Dim, op.attrs.param));
    return op.kind == OpKind::Const && same(param_.shape[axis], static_cast<int64_t>(op.attrs.bits));
  }

  /// The engine skips what is outside the tensor, except that a store cannot start before it.
  bool is_tensor_bound(ValueId test) const {
    const Op& compare = kernel_.def(test);
    for (int axis = 0; axis < std::ssize(op_.indices()); ++axis) {
      const ValueId index = op_.indices()[axis];
      if (compare.kind == OpKind::Lt && compare.operands[0] == index && is_extent(compare.operands[1], axis))
        return true;
      if (compare.kind == OpKind::Le && compare.operands[1] == index && facts_.constant(compare.operands[0]) == 0)
        return is_load();
    }
    return false;
  }

  /// Such as the test that leaves out a block's padding.
  bool cuts_every_block(ValueId test) const {
    const Op& compare = kernel_.def(test);
    return compare.kind == OpKind::Lt && is_result_of(kernel_, compare.operands[0], OpKind::Iota) &&
           facts_.constant(kernel_.def(compare.operands[0]).operands[0]) && facts_.constant(compare.operands[1]);
  }

  std::string find_edges() {
    for (const ValueId test : conjuncts(kernel_, op_.mask())) {
      if (is_tensor_bound(test)) continue;
      bool is_steady = facts_.needs_no_layout(test) && !cuts_every_block(test);
      for (int axis = 0; axis < std::ssize(shape_); ++axis) is_steady = is_steady && facts_.test_slope(test, axis);
      if (!is_steady) return "its mask may cut every block";
      box_.edges.push_back(test);
    }
    return {};
  }

  const ir::Kernel& kernel_;
  const Facts& facts_;
  const PassContext& context_;
  const Op& op_;
  const AccessPlan& plan_;
  const Param& param_;
  ir::Shape shape_;
  Box box_;
};

}  // namespace

Box box_of(const ir::Kernel& kernel, const Facts& facts, const PassContext& context, ir::OpId access) {
  return BoxFinder(kernel, facts, context, access).run();
}

LoadedOperand loaded_operand(const ir::Kernel& kernel, ValueId operand) {
  const Op& op = kernel.def(operand);
  const auto rank = static_cast<int64_t>(kernel.shape(operand).size());
  const bool is_transposed =
      op.kind == OpKind::Permute && op.attrs.axes[rank - 1] == rank - 2 && op.attrs.axes[rank - 2] == rank - 1;
  const ValueId source = is_transposed ? op.operands[0] : operand;
  if (!is_result_of(kernel, source, OpKind::Load)) return {};
  return {kernel[source].def, is_transposed};
}

layout::SharedLayout boxed_operand(const ir::Kernel& kernel, ValueId operand, const Box& box) {
  const ir::Type& type = kernel.type(operand);
  const bool is_transposed = loaded_operand(kernel, operand).is_transposed;
  return layout::boxed(type.shape, is_transposed ? layout::other_axis(type.shape, box.inner) : box.inner,
                       shared_element_bytes(type.dtype));
}

}  // namespace tile::passes
