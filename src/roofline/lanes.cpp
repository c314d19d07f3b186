// Follows which lanes of each block do useful work.
#include "roofline/lanes.h"

#include <algorithm>

namespace tile::roofline {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Shape;
using ir::ValueId;

Lanes whole(const Shape& shape) { return {shape, shape}; }

/// The operations that sizes and conditions are usually made with. Any other gives an unknown value.
std::optional<ExprOp> expr_op(OpKind kind) {
  constexpr std::pair<OpKind, ExprOp> rows[] = {{OpKind::Neg, ExprOp::Neg},
                                                {OpKind::Abs, ExprOp::Abs},
                                                {OpKind::Add, ExprOp::Add},
                                                {OpKind::Sub, ExprOp::Sub},
                                                {OpKind::Mul, ExprOp::Mul},
                                                {OpKind::Div, ExprOp::Div},
                                                {OpKind::Mod, ExprOp::Mod},
                                                {OpKind::Minimum, ExprOp::Min},
                                                {OpKind::Maximum, ExprOp::Max},
                                                {OpKind::CeilDiv, ExprOp::CeilDiv},
                                                {OpKind::NextPow2, ExprOp::NextPow2},
                                                {OpKind::Shl, ExprOp::Shl},
                                                {OpKind::Shr, ExprOp::Shr},
                                                {OpKind::And, ExprOp::BitAnd},
                                                {OpKind::Or, ExprOp::BitOr},
                                                {OpKind::Xor, ExprOp::BitXor},
                                                {OpKind::Not, ExprOp::BitNot},
                                                {OpKind::Eq, ExprOp::Eq},
                                                {OpKind::Ne, ExprOp::Ne},
                                                {OpKind::Lt, ExprOp::Lt},
                                                {OpKind::Le, ExprOp::Le}};
  for (const auto& row : rows) {
    if (row.first == kind) return row.second;
  }
  return std::nullopt;
}

/// How many of `first`, `first + 1`, ... lie below `limit`, up to `most`.
int64_t count_below(int64_t first, int64_t limit, int64_t most) {
  if (limit <= first) return 0;
  return static_cast<int64_t>(std::min<uint64_t>(static_cast<uint64_t>(limit) - static_cast<uint64_t>(first), most));
}

std::vector<int> long_axes(const Shape& shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

LaneTracker::LaneTracker(const ir::Kernel& kernel, const BoundArguments& arguments)
    : kernel_(kernel),
      arguments_(arguments),
      lanes_(kernel.values.size()),
      is_assigned_(kernel.values.size()),
      program_(kernel.grid.size()) {
  kernel.walk(kernel.body, [this](ir::OpId, const Op& op) {
    if (op.kind == OpKind::Assign) is_assigned_[op.operands[0].index] = true;
  });
}

void LaneTracker::visit(const Op& op) {
  for (const ValueId result : op.results) {
    Lanes& lanes = lanes_[result.index];
    switch (op.op_class()) {
      case ir::OpClass::Leaf: lanes = leaf(op); break;
      case ir::OpClass::Elementwise: lanes = elementwise(op); break;
      case ir::OpClass::Shape: lanes = rearranged(op); break;
      case ir::OpClass::Collective: lanes = collective(op, result); break;
      case ir::OpClass::Cell:
        lanes = (*this)[op.operands[0]];
        if (is_assigned_[result.index]) lanes = {lanes.live, kernel_.shape(result)};
        break;
      default: lanes = {accessed(op), kernel_.shape(result)};
    }
  }
}

/// Leaves alone the axes that `operand` stretches along, unless it has no lane at all there.
void LaneTracker::narrow(Shape& counts, ValueId operand, const Shape& limits) const {
  const Shape& shape = kernel_.shape(operand);
  for (size_t axis = 0; axis < std::min(shape.size(), counts.size()); ++axis) {
    if (shape[axis] > 1 || limits[axis] == 0) counts[axis] = std::min(counts[axis], limits[axis]);
  }
}

Lanes LaneTracker::leaf(const Op& op) const {
  const Shape& shape = kernel_.shape(op.result());
  Lanes result = whole(shape);
  const DType dtype = kernel_.dtype(op.result());
  if (is_float(dtype)) return result;
  switch (op.kind) {
    case OpKind::Const: result.first = Scalar{dtype, op.attrs.bits}.to_int(); break;
    case OpKind::Arg: result.first = arguments_[op.attrs.param].scalar().to_int(); break;
    case OpKind::Dim: result.first = arguments_.dim(op.attrs.param); break;
    case OpKind::Given: result.first = arguments_[op.attrs.param].given(); break;
    case OpKind::ProgramId: result.first = program_[op.attrs.axis]; break;
    case OpKind::Programs: result.first = arguments_.integer(kernel_.grid[op.attrs.axis]); break;
    case OpKind::Arange: return {shape, shape, 0, 0};
    case OpKind::Tile: {
      const std::optional<int64_t> start = (*this)[op.operands[0]].first;
      const std::optional<int64_t> end = (*this)[op.operands[1]].first;
      return {{start && end ? count_below(*start, *end, shape[0]) : shape[0]}, shape, start, 0};
    }
    default: break;
  }
  return result;
}

Lanes LaneTracker::elementwise(const Op& op) const {
  Lanes result = whole(kernel_.shape(op.result()));
  const auto operand = [&](size_t index) -> const Lanes& { return (*this)[op.operands[index]]; };
  if (op.kind == OpKind::Present) {
    result.may_hold = operand(0).live;
    return result;
  }
  for (size_t index = op.kind == OpKind::Fill ? 1 : 0; index < op.operands.size(); ++index) {
    narrow(result.live, op.operands[index], operand(index).live);
  }
  if (op.kind == OpKind::Only) narrow(result.live, op.operands[1], operand(1).may_hold);
  if (op.kind == OpKind::And || (op.kind == OpKind::Where && operand(2).uniform() == 0)) {
    for (const size_t index : {0, 1}) narrow(result.may_hold, op.operands[index], operand(index).may_hold);
  }
  if (!is_float(kernel_.dtype(op.result()))) follow_value(op, result);
  return result;
}

void LaneTracker::follow_value(const Op& op, Lanes& result) const {
  const Lanes& a = (*this)[op.operands.front()];
  const Lanes& b = (*this)[op.operands.back()];
  const auto copy = [&result](const Lanes& source) {
    result.first = source.first;
    result.counts_along = source.counts_along;
  };
  if (op.kind == OpKind::Within || op.kind == OpKind::Only || op.kind == OpKind::Fill) return copy(a);
  if (op.kind == OpKind::Cast && kernel_.dtype(op.result()) != DType::Bool) return copy(a);
  if (op.kind == OpKind::Where && a.uniform()) return copy((*this)[op.operands[*a.first != 0 ? 1 : 2]]);
  const std::optional<ExprOp> operation = expr_op(op.kind);
  if (!operation || !a.first || !b.first) return;
  if (op.kind == OpKind::Lt && a.counts_along >= 0 && b.uniform()) {
    int64_t& count = result.may_hold[a.counts_along];
    if (kernel_.shape(op.operands[0])[a.counts_along] > 1) count = count_below(*a.first, *b.first, count);
    return;
  }
  const bool shifts =
      (op.kind == OpKind::Add && (a.uniform() || b.uniform())) || (op.kind == OpKind::Sub && b.uniform());
  if (!shifts && !(a.uniform() && b.uniform())) return;
  std::vector<Expr> operands = {*a.first, *b.first};
  operands.resize(op.operands.size());
  result.first = arguments_.integer(Expr::apply(*operation, operands));
  if (kernel_.dtype(op.result()) == DType::Bool) *result.first &= 1;
  result.counts_along = std::max(a.counts_along, b.counts_along);
}

Lanes LaneTracker::rearranged(const Op& op) const {
  const Lanes& source = (*this)[op.operands[0]];
  const Shape& from = kernel_.shape(op.operands[0]);
  const Shape& to = kernel_.shape(op.result());
  Lanes result = whole(to);
  const std::vector<int> sources = long_axes(from);
  std::vector<int> targets;  // Where each of `sources` goes.
  if (op.kind == OpKind::Broadcast) targets = sources;
  if (op.kind == OpKind::Reshape) targets = long_axes(to);
  for (size_t index = 0; op.kind == OpKind::Permute && index < sources.size(); ++index) {
    const std::vector<int64_t>& order = op.attrs.axes;
    targets.push_back(static_cast<int>(std::find(order.begin(), order.end(), sources[index]) - order.begin()));
  }
  const auto is_kept = [&](int source_axis, int target_axis) { return from[source_axis] == to[target_axis]; };
  if (!std::equal(sources.begin(), sources.end(), targets.begin(), targets.end(), is_kept)) return result;
  if (op.operands.size() == 1) result.first = source.first;
  for (size_t index = 0; index < sources.size(); ++index) {
    result.live[targets[index]] = source.live[sources[index]];
    result.may_hold[targets[index]] = source.may_hold[sources[index]];
    if (source.counts_along == sources[index]) result.counts_along = targets[index];
  }
  return result;
}

Lanes LaneTracker::collective(const Op& op, ValueId result) const {
  Lanes lanes = whole(kernel_.shape(result));
  if (op.kind == OpKind::Histogram) return lanes;
  const Shape& source = (*this)[op.operands[0]].live;
  std::transform(source.begin(), source.end(), lanes.live.begin(), lanes.live.begin(),
                 [](int64_t a, int64_t b) { return std::min(a, b); });
  if (op.kind == OpKind::Dot) lanes.live.back() = (*this)[op.operands[1]].live.back();
  return lanes;
}

Shape LaneTracker::accessed(const Op& op) const {
  const Argument& tensor = arguments_[op.attrs.param];
  Shape counts = kernel_.operand_shape(op);
  narrow(counts, op.mask(), (*this)[op.mask()].live);
  narrow(counts, op.mask(), (*this)[op.mask()].may_hold);
  for (size_t axis = 0; axis < op.indices().size(); ++axis) {
    const ValueId value = op.indices()[axis];
    const Lanes& index = (*this)[value];
    Shape inside = index.live;
    if (index.first && index.counts_along >= 0) {
      inside[index.counts_along] = count_below(*index.first, tensor.shape[axis], inside[index.counts_along]);
    }
    narrow(counts, value, inside);
  }
  return counts;
}

}  // namespace tile::roofline
