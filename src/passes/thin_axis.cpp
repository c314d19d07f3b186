// Makes a kernel's blocks thinner along one axis whose lanes never meet.
#include "passes/thin_axis.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "ir/builder.h"
#include "passes/context.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

/// One axis of one block, and all the axes that ops tie to it lane for lane.
class TiedAxes {
 public:
  TiedAxes(const ir::Kernel& kernel, ValueId block, int axis)
      : kernel_(kernel), parents_(kernel.values.size() * most_axes) {
    std::iota(parents_.begin(), parents_.end(), 0);
    kernel.walk(kernel.body, [&](OpId, const Op& op) { tie(op); });
    root_ = find(node(block, axis));
  }

  /// The value's tied axis, or -1.
  int axis_of(ValueId value) {
    for (int axis = 0; axis < kernel_.type(value).rank(); ++axis) {
      if (find(node(value, axis)) == root_) return axis;
    }
    return -1;
  }

  /// Whether no op mixes the lanes, no block has the axis twice, and each effect belongs to one lane.
  bool are_independent() {
    bool independent = std::none_of(mixed_.begin(), mixed_.end(), [&](size_t at) { return find(at) == root_; });
    std::map<int, std::vector<OpId>> accesses;
    kernel_.walk(kernel_.body, [&](OpId id, const Op& op) {
      for (const ValueId result : op.results) {
        for (int axis = axis_of(result) + 1; axis > 0 && axis < kernel_.type(result).rank(); ++axis)
          independent = independent && find(node(result, axis)) != root_;
      }
      const bool is_tied =
          std::any_of(op.operands.begin(), op.operands.end(), [&](ValueId v) { return axis_of(v) >= 0; });
      if (op.op_class() == ir::OpClass::Write)
        independent = independent && is_tied && op.attrs.order == ir::MemoryOrder::Relaxed;
      if (op.is_access() && !is_read_only(kernel_.signature, op.attrs.param))
        accesses[alias_group(kernel_.signature, op.attrs.param)].push_back(id);
    });
    return independent &&
           std::all_of(accesses.begin(), accesses.end(), [&](const auto& group) { return keep_apart(group.second); });
  }

  /// The position of the index that is a tied `tile`, and that tile.
  std::optional<std::pair<size_t, ValueId>> tile_index(const Op& access) {
    for (size_t k = 0; k < access.indices().size(); ++k) {
      ValueId index = access.indices()[k];
      while (is_result_of(kernel_, index, OpKind::Reshape)) index = kernel_.def(index).operands[0];
      if (is_result_of(kernel_, index, OpKind::Tile) && axis_of(index) >= 0) return std::pair(k, index);
    }
    return std::nullopt;
  }

  /// Gives every tied axis this extent, in the kernel that this was made from.
  void resize(ir::Kernel& kernel, int64_t lanes) {
    for (int index = 0; index < static_cast<int>(parents_.size() / most_axes); ++index) {
      ir::Shape& shape = kernel[ValueId{index}].type.shape;
      for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (find(node(ValueId{index}, axis)) == root_) shape[axis] = lanes;
      }
    }
  }

 private:
  static constexpr size_t most_axes = 4;

  static size_t node(ValueId value, int64_t axis) { return value.index * most_axes + axis; }

  size_t find(size_t at) {
    while (parents_[at] != at) at = parents_[at] = parents_[parents_[at]];
    return at;
  }

  void join(size_t a, size_t b) { parents_[find(a)] = find(b); }

  std::vector<size_t> long_nodes(ValueId value, std::vector<int64_t>& extents) const {
    std::vector<size_t> nodes;
    for (int axis = 0; axis < kernel_.type(value).rank(); ++axis) {
      if (kernel_.shape(value)[axis] == 1) continue;
      nodes.push_back(node(value, axis));
      extents.push_back(kernel_.shape(value)[axis]);
    }
    return nodes;
  }

  bool tie_reshape(const Op& op) {
    std::vector<int64_t> before;
    std::vector<int64_t> after;
    const std::vector<size_t> from = long_nodes(op.operands[0], before);
    const std::vector<size_t> to = long_nodes(op.result(), after);
    for (size_t k = 0; k < from.size() && before == after; ++k) join(from[k], to[k]);
    return before == after;
  }

  void tie_product(const Op& op) {
    const int rank = kernel_.type(op.result()).rank();
    for (int side = 0; side < 2; ++side) {
      mixed_.push_back(node(op.operands[side], rank - 1 - side));
      for (int axis = 0; axis < rank; ++axis) {
        if (axis != rank - 1 - side) join(node(op.operands[side], axis), node(op.result(), axis));
      }
    }
  }

  static bool mixes(const Op& op, int axis) {
    switch (op.kind) {
      case OpKind::Reduce: return std::count(op.attrs.axes.begin(), op.attrs.axes.end(), axis) > 0;
      case OpKind::Scan: return axis == op.attrs.axis;
      case OpKind::Broadcast: return false;
      default:
        return !op.is_access() && op.op_class() != ir::OpClass::Elementwise && op.op_class() != ir::OpClass::Cell &&
               op.op_class() != ir::OpClass::Leaf;
    }
  }

  void tie(const Op& op) {
    if (op.kind == OpKind::Dot) return tie_product(op);
    if (op.kind == OpKind::Reshape && tie_reshape(op)) return;
    if (op.kind == OpKind::Permute) {
      for (int axis = 0; axis < std::ssize(op.attrs.axes); ++axis)
        join(node(op.result(), axis), node(op.operands[0], op.attrs.axes[axis]));
      return;
    }
    for (int axis = 0; axis < static_cast<int>(most_axes); ++axis) {
      std::optional<size_t> first;
      for (const std::vector<ValueId>* values : {&op.operands, &op.results}) {
        for (const ValueId value : *values) {
          if (axis >= kernel_.type(value).rank() || kernel_.shape(value)[axis] == 1) continue;
          join(node(value, axis), first.value_or(node(value, axis)));
          first = node(value, axis);
        }
      }
      if (first && mixes(op, axis)) mixed_.push_back(*first);
    }
  }

  /// Whether the order of these accesses, to memory that may overlap, matters only within a lane.
  bool keep_apart(const std::vector<OpId>& accesses) {
    if (accesses.size() == 1 && std::count(kernel_.body.ops.begin(), kernel_.body.ops.end(), accesses[0]) > 0)
      return true;
    const Op& first = kernel_[accesses[0]];
    return tile_index(first) && std::all_of(accesses.begin(), accesses.end(), [&](OpId id) {
             return kernel_[id].attrs.param == first.attrs.param && tile_index(kernel_[id]) == tile_index(first);
           });
  }

  const ir::Kernel& kernel_;
  std::vector<size_t> parents_;
  std::vector<size_t> mixed_;  ///< Axes whose lanes meet.
  size_t root_ = 0;
};

/// Moves each tied leaf on by `offset`.
void shift_leaves(ir::Builder& builder, const std::vector<OpId>& ops, TiedAxes& tied, ValueId offset) {
  for (const OpId id : ops) {
    Op& op = builder.kernel()[id];
    for (ir::Region& inner : op.regions) {
      builder.open();
      shift_leaves(builder, inner.ops, tied, offset);
      inner.ops = builder.close().ops;
    }
    if (op.op_class() == ir::OpClass::Leaf && tied.axis_of(op.result()) >= 0) {
      builder.location = op.location;
      if (op.kind == OpKind::Arange) {
        op.kind = OpKind::Iota;
        op.operands = {offset};
      } else {
        op.operands[0] = builder.value(OpKind::Add, {op.operands[0], offset}, {});
      }
    }
    builder.keep(id);
  }
}

}  // namespace

std::optional<ir::Kernel> deal_lanes(ir::Kernel kernel, ValueId block, int axis, int64_t lanes) {
  TiedAxes tied(kernel, block, axis);
  if (!tied.are_independent()) return std::nullopt;
  const int64_t parts = kernel.shape(block)[axis] / lanes;
  tied.resize(kernel, lanes);

  ir::Builder builder(kernel);
  const std::vector<OpId> ops = std::exchange(kernel.body.ops, {});
  const auto number = [&](int64_t value) { return builder.constant(Scalar::from_int(DType::I64, value)); };
  const ValueId id = builder.value(OpKind::ProgramId, {}, {}, {.axis = static_cast<int>(kernel.grid.size())});
  const ValueId part = builder.value(OpKind::Within, {id, number(0), number(parts)}, {});
  shift_leaves(builder, ops, tied, builder.value(OpKind::Mul, {part, number(lanes)}, {}));
  kernel.grid.emplace_back(parts);
  return kernel;
}

void resize_axis(ir::Kernel& kernel, ValueId block, int axis, int64_t lanes) {
  TiedAxes(kernel, block, axis).resize(kernel, lanes);
}

std::optional<FewRows> keep_few_rows(const ir::Kernel& kernel, int64_t rows) {
  ValueId product;
  kernel.walk(kernel.body, [&](OpId, const Op& op) {
    if (op.kind == OpKind::Dot && !product) product = op.result();
  });
  const int axis = product ? kernel.type(product).rank() - 2 : 0;
  if (!product || kernel.shape(product)[axis] <= rows) return std::nullopt;
  TiedAxes tied(kernel, product, axis);
  if (!tied.are_independent()) return std::nullopt;

  // Every effect is indexed by one tile, so it is skipped where that is absent.
  std::set<ValueId> tiles;
  kernel.walk(kernel.body, [&](OpId, const Op& op) {
    if (op.op_class() == ir::OpClass::Write) tiles.insert(tied.tile_index(op).value_or(std::pair(0, ValueId())).second);
  });
  if (tiles.size() != 1 || !*tiles.begin()) return std::nullopt;
  const Op& tile = kernel.def(*tiles.begin());
  const Op& end = kernel.def(tile.operands[1]);
  if (end.kind != OpKind::Dim || Facts(kernel, {}).range(tile.operands[0]).lo < 0) return std::nullopt;

  const Expr count = Expr::leaf(ExprOp::Dim, end.attrs.param);
  const Expr tiled = Expr::apply(ExprOp::CeilDiv, {count, kernel.shape(product)[axis]});
  const auto place =
      std::find_if(kernel.grid.begin(), kernel.grid.end(), [&](const Expr& e) { return same(e, tiled); });
  if (place == kernel.grid.end()) return std::nullopt;

  // That grid axis has at most one program. Saying so makes candidates that differ only in their rows the same kernel.
  FewRows result{kernel, Expr::apply(ExprOp::Le, {count, rows})};
  const auto grid_axis = place - kernel.grid.begin();
  result.kernel.grid[grid_axis] = Expr::apply(ExprOp::CeilDiv, {count, rows});
  for (Op& op : result.kernel.ops) {
    if (op.kind != OpKind::ProgramId || op.attrs.axis != grid_axis) continue;
    op.kind = OpKind::Const;
    op.attrs = {};
  }
  tied.resize(result.kernel, rows);
  return result;
}

}  // namespace tile::passes
