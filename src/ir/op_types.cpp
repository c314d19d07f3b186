// Checks one op's types and shapes against its row in ops.def.
#include "ir/op_types.h"

#include <algorithm>
#include <numeric>

namespace tile::ir {
namespace {

bool is_number(DType dtype) { return dtype != DType::Bool && !is_storage(dtype); }
bool is_whole_number(DType dtype) { return is_integer(dtype) && !is_storage(dtype); }
bool is_logical(DType dtype) { return dtype == DType::Bool || is_whole_number(dtype); }
bool is_wide_float(DType dtype) { return dtype == DType::F32 || dtype == DType::F64; }

bool stretches(const Shape& from, const Shape& to) {
  return from.empty() || std::equal(from.begin(), from.end(), to.begin(), to.end(),
                                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

bool has_axis(const Shape& shape, int64_t axis) { return axis >= 0 && axis < std::ssize(shape); }

Shape with_extent(Shape shape, int64_t axis, int64_t extent) {
  shape[axis] = extent;
  return shape;
}

class TypeRules {
 public:
  TypeRules(const Kernel& kernel, const Op& op) : kernel_(kernel), op_(op), attrs_(op.attrs) {}

  std::string_view first_broken() {
    switch (op_.op_class()) {
      case OpClass::Leaf: leaf(); break;
      case OpClass::Elementwise: elementwise(); break;
      case OpClass::Shape: shape_op(); break;
      case OpClass::Collective: collective(); break;
      default: op_.is_access() ? access() : statement();
    }
    return broken_;
  }

 private:
  bool require(bool holds, std::string_view rule) {
    if (!holds && broken_.empty()) broken_ = rule;
    return holds;
  }

  const Type& in(size_t position) const { return kernel_.type(op_.operands[position]); }
  const Type& out() const { return kernel_.type(op_.result()); }

  bool all_are(std::span<const ValueId> values, DType dtype) const {
    return std::all_of(values.begin(), values.end(), [&](ValueId value) { return kernel_.dtype(value) == dtype; });
  }

  void operands_stretch_to(const Shape& shape) {
    for (const ValueId operand : op_.operands) {
      require(stretches(kernel_.shape(operand), shape), "each operand must stretch to the op's shape");
    }
  }

  void takes_index_scalars() {
    for (const ValueId operand : op_.operands) require(kernel_.type(operand) == Type{}, "operands must be i64 scalars");
  }

  /// Null, with the rule broken, if there is no such parameter.
  const Param* param(bool scalar) {
    const auto& params = kernel_.signature.params;
    const bool exists = attrs_.param >= 0 && attrs_.param < std::ssize(params) &&
                        (params[attrs_.param].kind == ParamKind::Scalar) == scalar;
    return require(exists, "`param` must be a parameter of the right kind") ? &params[attrs_.param] : nullptr;
  }

  void leaf() {
    const bool is_block = op_.kind == OpKind::Arange || op_.kind == OpKind::Tile;
    require(out().rank() == (is_block ? 1 : 0), "the result has the wrong rank");
    takes_index_scalars();
    DType dtype = DType::I64;
    if (op_.kind == OpKind::Const) {
      dtype = out().dtype;
      const int width = dtype == DType::Bool ? 1 : bit_width(dtype);
      require(width == 64 || attrs_.bits >> width == 0, "`bits` must be zero-extended");
    } else if (op_.kind == OpKind::Arg) {
      if (const Param* scalar = param(true)) dtype = scalar->dtype;
    } else if (op_.kind == OpKind::Given) {
      param(false);
      dtype = DType::Bool;
    } else if (op_.kind == OpKind::Dim) {
      require(attrs_.param >= 0 && attrs_.param < std::ssize(kernel_.signature.dims), "there is no such dimension");
    } else if (!is_block) {
      require(attrs_.axis >= 0 && attrs_.axis < std::ssize(kernel_.grid), "the grid has no such axis");
    }
    require(out().dtype == dtype, "the result has the wrong type");
  }

  /// For ops whose result has their operands' type.
  bool computes_in(DType dtype) const {
    const OpKind kind = op_.kind;
    if (kind == OpKind::Fill) return true;
    if (kind == OpKind::Fma) return is_float(dtype) && is_number(dtype);
    if (kind == OpKind::Div || kind == OpKind::Mod) return is_whole_number(dtype) || is_wide_float(dtype);
    if (kind >= OpKind::Floor && kind <= OpKind::Erf) return is_wide_float(dtype);
    if (kind >= OpKind::And && kind <= OpKind::Not) return is_logical(dtype);
    if (kind >= OpKind::CeilDiv && kind <= OpKind::Shr) return is_whole_number(dtype);
    return is_number(dtype);
  }

  void elementwise() {
    operands_stretch_to(out().shape);
    const DType dtype = out().dtype;
    const std::span<const ValueId> operands = op_.operands;
    switch (op_.kind) {
      case OpKind::Cast: break;
      case OpKind::Within:
        takes_index_scalars();
        require(out() == Type{}, "the result must be an i64 scalar");
        break;
      case OpKind::Shl:
      case OpKind::Shr:
        require(in(0).dtype == dtype && computes_in(dtype) && is_whole_number(in(1).dtype),
                "a shift takes integers, and has its left operand's type");
        break;
      case OpKind::Eq:
      case OpKind::Ne:
      case OpKind::Lt:
      case OpKind::Le:
        require(in(0).dtype == in(1).dtype && !is_storage(in(0).dtype) && dtype == DType::Bool,
                "a comparison takes one type, not a storage type, and gives bool");
        break;
      case OpKind::Bitcast:
        require(bit_width(in(0).dtype) == bit_width(dtype) && in(0).dtype != DType::Bool && dtype != DType::Bool,
                "the types must have one width, and not be bool");
        break;
      case OpKind::Ptx: require(in(0).dtype == dtype, "the result must have the first operand's type"); break;
      case OpKind::Where:
        require(in(0).dtype == DType::Bool && all_are(operands.subspan(1), dtype), "it takes (bool, T, T) and gives T");
        break;
      case OpKind::Only:
        require(in(0).dtype == dtype && in(1).dtype == DType::Bool, "it takes (T, bool) and gives T");
        break;
      case OpKind::Present: require(dtype == DType::Bool, "the result must be bool"); break;
      default:
        require(all_are(operands, dtype), "operands and result must have one type");
        require(computes_in(dtype), "the op does not take this type");
    }
  }

  void shape_op() {
    const Shape& from = in(0).shape;
    const Shape& to = out().shape;
    require(op_.kind == OpKind::Repack || in(0).dtype == out().dtype, "the result must have the operand's type");
    if (op_.kind == OpKind::Broadcast) return operands_stretch_to(to);
    if (op_.kind == OpKind::Reshape) {
      require(lane_count(from) == lane_count(to), "the number of lanes must not change");
      return;
    }
    if (!require(from.size() == to.size(), "the rank must not change")) return;
    if (op_.kind == OpKind::Permute) return permute(from, to);
    if (op_.kind == OpKind::Slice) return slice(from, to);
    if (op_.kind == OpKind::Repack) return repack(from, to);
    if (!require(has_axis(to, attrs_.axis) && in(1).rank() == out().rank(), "both operands must have `axis`")) return;
    op_.kind == OpKind::Cat ? cat(from, to) : gather(from, to);
  }

  void permute(const Shape& from, const Shape& to) {
    std::vector<int64_t> axes(from.size());
    std::iota(axes.begin(), axes.end(), 0);
    if (!require(std::is_permutation(axes.begin(), axes.end(), attrs_.axes.begin(), attrs_.axes.end()),
                 "`axes` must name each axis once")) {
      return;
    }
    for (const int64_t axis : axes) require(to[axis] == from[attrs_.axes[axis]], "the shape must follow `axes`");
  }

  void slice(const Shape& from, const Shape& to) {
    if (!require(attrs_.axes.size() == from.size(), "`axes` must have a start for each axis")) return;
    for (size_t axis = 0; axis < from.size(); ++axis) {
      require(attrs_.axes[axis] >= 0 && attrs_.axes[axis] + to[axis] <= from[axis], "the slice leaves the block");
    }
  }

  void repack(const Shape& from, const Shape& to) {
    require(in(0).dtype != DType::Bool && out().dtype != DType::Bool, "the types must not be bool");
    require(!to.empty() && std::equal(from.begin(), from.end() - 1, to.begin()) &&
                from.back() * bit_width(in(0).dtype) == to.back() * bit_width(out().dtype),
            "the last extent must scale by the widths, and the others stay");
  }

  void cat(const Shape& first, const Shape& to) {
    const int64_t split = first[attrs_.axis];
    require(in(1).dtype == out().dtype, "operands and result must have one type");
    require(first == with_extent(to, attrs_.axis, split) &&
                in(1).shape == with_extent(to, attrs_.axis, to[attrs_.axis] - split),
            "extents must add up along `axis`, and be equal off it");
  }

  void gather(const Shape& from, const Shape& to) {
    require(in(1) == Type{DType::I64, to}, "the index must be i64, with the result's shape");
    require(stretches(with_extent(from, attrs_.axis, 1), to), "off `axis`, the block must stretch to the index");
  }

  void collective() {
    if (op_.kind == OpKind::Dot) return dot();
    if (op_.kind != OpKind::Histogram) return reduce_or_scan();
    require(in(0).dtype == DType::I64 && out().dtype == DType::I32 && out().rank() == 1,
            "it takes i64, and gives one axis of i32");
  }

  bool accumulates_in(DType operand, DType sum) const {
    if (attrs_.precision == Precision::F16) return operand == DType::F16 && sum == DType::F16;
    if (attrs_.precision == Precision::Tf32 && operand != DType::F32) return false;
    if (is_float(operand)) return sum == (operand == DType::F64 ? DType::F64 : DType::F32);
    if (!is_integer(operand)) return false;
    return bit_width(operand) <= 8 ? sum == DType::I32 : is_integer(sum) && bit_width(sum) >= bit_width(operand);
  }

  void dot() {
    const Shape& a = in(0).shape;
    const Shape& b = in(1).shape;
    const int rank = out().rank();
    require(in(0).dtype == in(1).dtype, "operands must have one type");
    require(accumulates_in(in(0).dtype, out().dtype), "the result's type must follow the operands' and `precision`");
    require(op_.operands.size() == 2 || in(2) == out(), "the accumulator must have the result's type and shape");
    if (!require((rank == 2 || rank == 3) && in(0).rank() == rank && in(1).rank() == rank, "ranks must be 2 or 3")) {
      return;
    }
    require(a == with_extent(out().shape, rank - 1, a.back()) && b == with_extent(out().shape, rank - 2, a.back()),
            "shapes must be [M, K] and [K, N], giving [M, N]");
  }

  bool reduces(DType dtype) const {
    switch (attrs_.reduction) {
      case Reduction::Sum:
      case Reduction::Prod: return is_number(dtype);
      case Reduction::Any:
      case Reduction::All: return dtype == DType::Bool && op_.kind == OpKind::Reduce;
      case Reduction::Custom: return true;
      default: return !is_storage(dtype) && op_.kind == OpKind::Reduce;
    }
  }

  void reduce_or_scan() {
    Shape shape = in(0).shape;
    if (op_.kind == OpKind::Scan) require(has_axis(shape, attrs_.axis), "the operand must have `axis`");
    for (const int64_t axis : attrs_.axes) {
      if (require(has_axis(shape, axis), "the operand must have each of `axes`")) shape[axis] = 1;
    }
    const bool gives_position = attrs_.reduction == Reduction::ArgMax || attrs_.reduction == Reduction::ArgMin;
    for (size_t part = 0; part < op_.operands.size(); ++part) {
      require(in(part).shape == in(0).shape, "operands must have one shape");
      require(reduces(in(part).dtype), "this reduction does not take this type");
      require(kernel_.type(op_.results[part]) == Type{gives_position ? DType::I64 : in(part).dtype, shape},
              "a result has the wrong type or shape");
    }
    if (attrs_.reduction == Reduction::Custom) combiner(op_.regions.front());
  }

  void combiner(const Region& region) {
    const size_t parts = op_.operands.size();
    const std::vector<ValueId>& yielded = kernel_[region.ops.back()].operands;
    if (!require(region.params.size() == 2 * parts && yielded.size() == parts,
                 "the region must take two of each part, and yield one")) {
      return;
    }
    for (size_t part = 0; part < parts; ++part) {
      for (const ValueId value : {region.params[part], region.params[parts + part], yielded[part]}) {
        require(kernel_.type(value) == Type{in(part).dtype, {}}, "the region must combine scalars of the parts' types");
      }
    }
  }

  /// The widest of the operands' shapes. Unlike `Kernel::operand_shape`, it takes ranks that disagree.
  Shape store_shape() const {
    Shape shape;
    for (const ValueId operand : op_.operands) {
      if (shape.empty() || shape.size() == kernel_.shape(operand).size())
        shape = stretch(shape, kernel_.shape(operand));
    }
    return shape;
  }

  void access() {
    const Param* target = param(false);
    if (target == nullptr) return;
    const size_t axes = target->kind == ParamKind::Pointer ? 1 : target->shape.size();
    require(op_.indices().size() == axes && all_are(op_.indices(), DType::I64), "each axis needs an i64 index");
    require(in(0).dtype == DType::Bool, "the mask must be bool");
    // The passes reach bool memory as bytes.
    const DType held = target->dtype == DType::Bool && in(1).dtype == DType::U8 ? DType::U8 : target->dtype;
    require(all_are(std::span(op_.operands).subspan(1, op_.first_index() - 1), held) && all_are(op_.results, held),
            "values must have the parameter's type");
    require(op_.kind == OpKind::Load || target->is_mut, "the parameter must be `mut`");
    operands_stretch_to(op_.results.empty() ? store_shape() : out().shape);
  }

  void statement() {
    switch (op_.kind) {
      case OpKind::Var:
      case OpKind::Read: require(in(0) == out(), "the result must have the operand's type and shape"); break;
      case OpKind::Assign:
        require(in(0).dtype == in(1).dtype, "the value must have the cell's type");
        operands_stretch_to(in(0).shape);
        break;
      case OpKind::If: require(in(0) == Type{DType::Bool, {}}, "the condition must be a scalar bool"); break;
      case OpKind::For: {
        takes_index_scalars();
        const auto& params = op_.regions.front().params;
        require(params.size() == 1 && kernel_.type(params[0]) == Type{}, "the region must take one i64 scalar");
        break;
      }
      case OpKind::Assert: require(in(0).dtype == DType::Bool, "the condition must be bool"); break;
      default: break;
    }
  }

  const Kernel& kernel_;
  const Op& op_;
  const Attributes& attrs_;
  std::string_view broken_;
};

}  // namespace

std::string_view broken_type_rule(const Kernel& kernel, const Op& op) { return TypeRules(kernel, op).first_broken(); }

}  // namespace tile::ir
