#include "passes/pad.h"

#include <bit>
#include <numeric>

#include "passes/rewriter.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Shape;
using ir::ValueId;

Shape padded(Shape shape) {
  for (int64_t& extent : shape) extent = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent)));
  return shape;
}

std::vector<int64_t> all_axes(const Shape& shape) {
  std::vector<int64_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The lengths of the row-major runs that padding follows. A reshape between shapes with the same ones is still a
/// reshape.
std::vector<int64_t> gaps(const Shape& shape) {
  std::vector<int64_t> runs;
  int64_t run = 1;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    run *= *extent;
    if (!std::has_single_bit(static_cast<uint64_t>(*extent))) runs.push_back(run);
  }
  return runs;
}

DType unsigned_type(int bits) {
  for (const DTypeInfo& row : all_dtypes) {
    if (row.family == Family::Unsigned && row.bits == bits) return row.dtype;
  }
  return DType::U64;
}

class Padder : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  ir::Type new_type(ValueId old) const override { return {old_.dtype(old), padded(old_.shape(old))}; }

  void rewrite(const Op& op) override {
    Values operands = operands_of(op);
    switch (op.kind) {
      case OpKind::Slice: return replace(op.result(), slice(op, operands[0]));
      case OpKind::Cat: return replace(op.result(), cat(op, operands));
      case OpKind::Gather: return replace(op.result(), gather(op, operands));
      case OpKind::Repack: return replace(op.result(), repack(op, operands[0]));
      case OpKind::Reshape: return replace(op.result(), reshape(op, operands[0]));
      case OpKind::Print: return print(op, operands);
      case OpKind::Load:
      case OpKind::Store:
      case OpKind::Atomic: {
        const Shape shape = op.results.empty() ? old_.operand_shape(op) : old_.shape(op.result());
        operands[0] = clip(operands[0], shape, all_axes(shape));
        break;
      }
      case OpKind::Reduce: clip_operand(op, operands, 0, op.attrs.axes); break;
      case OpKind::Scan: clip_operand(op, operands, 0, {op.attrs.axis}); break;
      case OpKind::Histogram:
      case OpKind::Assert: clip_operand(op, operands, 0, all_axes(old_.shape(op.operands[0]))); break;
      case OpKind::Dot:
        clip_operand(op, operands, 0, {old_.type(op.result()).rank() - 1});
        clip_operand(op, operands, 1, {old_.type(op.result()).rank() - 2});
        break;
      default: break;
    }
    copy(op, operands);
  }

  /// Makes `value` absent past `shape` along `axes`.
  ValueId clip(ValueId value, const Shape& shape, const std::vector<int64_t>& axes) {
    const Shape room = padded(shape);
    for (const int64_t axis : axes) {
      if (room[axis] == shape[axis]) continue;
      const ValueId inside =
          out_.apply(OpKind::Lt, {out_.iota(room, static_cast<int>(axis)), out_.integer(shape[axis])});
      value = out_.apply(OpKind::Only, {value, inside});
    }
    return value;
  }

  void clip_operand(const Op& op, Values& operands, size_t index, const std::vector<int64_t>& axes) {
    operands[index] = clip(operands[index], old_.shape(op.operands[index]), axes);
  }

  Values positions(const Shape& room) {
    Values indices;
    for (size_t axis = 0; axis < room.size(); ++axis) indices.push_back(out_.iota(room, static_cast<int>(axis)));
    return indices;
  }

  ValueId slice(const Op& op, ValueId block) {
    const Shape room = new_type(op.result()).shape;
    Values indices = positions(room);
    for (size_t axis = 0; axis < room.size(); ++axis) {
      indices[axis] = out_.apply(OpKind::Add, {indices[axis], out_.integer(op.attrs.axes[axis])});
    }
    return out_.take(block, indices, room);
  }

  ValueId cat(const Op& op, const Values& blocks) {
    const Shape room = new_type(op.result()).shape;
    Values indices = positions(room);
    const ValueId seam = out_.integer(old_.shape(op.operands[0])[op.attrs.axis]);
    const ValueId in_first = out_.apply(OpKind::Lt, {indices[op.attrs.axis], seam});
    const ValueId first = out_.take(blocks[0], indices, room);
    indices[op.attrs.axis] = out_.apply(OpKind::Sub, {indices[op.attrs.axis], seam});
    return out_.apply(OpKind::Where, {in_first, first, out_.take(blocks[1], indices, room)});
  }

  ValueId gather(const Op& op, const Values& operands) {
    const Shape room = new_type(op.result()).shape;
    Values indices = positions(room);
    const ValueId index = indices[op.attrs.axis] = operands[1];
    const ValueId extent = out_.integer(old_.shape(op.operands[0])[op.attrs.axis]);
    const ValueId inside =
        out_.all_of({out_.apply(OpKind::Le, {out_.integer(0), index}), out_.apply(OpKind::Lt, {index, extent})});
    return out_.apply(OpKind::Only, {out_.take(operands[0], indices, room), inside});
  }

  ValueId reshape(const Op& op, ValueId block) {
    const Shape& from = old_.shape(op.operands[0]);
    const Shape& to = old_.shape(op.result());
    if (gaps(from) == gaps(to)) return out_.reshape(block, padded(to));
    return out_.take(block, reshaped_coordinates(out_, from, to, padded(to)), padded(to));
  }

  /// Sees the wide values as a column, and their parts as its rows.
  ValueId repack(const Op& op, ValueId block) {
    const ir::Type from = new_.type(block);
    const ir::Type to = new_type(op.result());
    const bool splits = bit_width(from.dtype) > bit_width(to.dtype);
    const ir::Type& wide = splits ? from : to;
    const DType word = unsigned_type(bit_width(wide.dtype));
    const DType part = unsigned_type(bit_width(splits ? to.dtype : from.dtype));
    const DType computed = bit_width(word) < 32 ? DType::U32 : word;
    const Shape parts = {ir::lane_count(wide.shape), bit_width(word) / bit_width(part)};
    const ValueId shift = out_.apply(OpKind::Mul, {out_.iota(parts, 1), out_.integer(bit_width(part))});
    if (splits) {
      const ValueId words = out_.cast(out_.bitcast(out_.reshape(block, {parts[0], 1}), word), computed);
      return out_.reshape(out_.bitcast(out_.cast(out_.apply(OpKind::Shr, {words, shift}), part), to.dtype), to.shape);
    }
    const ValueId pieces = out_.cast(out_.bitcast(out_.reshape(block, parts), part), computed);
    const ValueId words = out_.reduce(out_.apply(OpKind::Shl, {pieces, shift}), ir::Reduction::Sum, {1});
    const ValueId whole = out_.reduce(out_.apply(OpKind::Present, {pieces}), ir::Reduction::All, {1});
    return out_.reshape(out_.apply(OpKind::Only, {out_.bitcast(out_.cast(words, word), to.dtype), whole}), to.shape);
  }

  /// `print` numbers its lanes by their true shape, which it keeps in `axes`.
  void print(const Op& op, Values operands) {
    ir::Attributes attrs = op.attrs;
    if (!operands.empty()) {
      attrs.axes = old_.shape(op.operands[0]);
      clip_operand(op, operands, 0, all_axes(attrs.axes));
    }
    out_.append(OpKind::Print, operands, {}, attrs);
  }
};

}  // namespace

void pad(ir::Kernel& kernel, PassContext& context) { kernel = Padder(kernel, context).run(); }

}  // namespace tile::passes
