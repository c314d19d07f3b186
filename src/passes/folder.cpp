#include "passes/folder.h"

#include <algorithm>
#include <bit>

namespace tile::passes {
namespace {

using ir::OpKind;
using ir::Shape;
using ir::ValueId;

bool is_commutative(OpKind kind) {
  return kind == OpKind::Add || kind == OpKind::Mul || kind == OpKind::And || kind == OpKind::Or || kind == OpKind::Xor;
}

std::vector<int> long_axes(const Shape& shape) {
  std::vector<int> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.push_back(static_cast<int>(axis));
  }
  return axes;
}

}  // namespace

Folder::Folder(ir::Kernel& kernel, const Assumptions& assumptions, bool has_presence)
    : builder_(kernel), facts_(kernel, assumptions), has_presence_(has_presence), scopes_(1) {}

Folder::Values Folder::append(OpKind kind, Values operands, const std::vector<ir::Type>& types, ir::Attributes attrs,
                              std::vector<ir::Region> regions) {
  switch (kind) {
    case OpKind::Broadcast: return {broadcast(operands[0], types[0].shape)};
    case OpKind::Reshape: return {reshape(operands[0], types[0].shape)};
    case OpKind::Permute: return {permute(operands[0], attrs.axes)};
    case OpKind::Take: return {take(operands[0], {operands.begin() + 1, operands.end()}, types[0].shape)};
    case OpKind::Load: return {load(std::move(operands), types[0], std::move(attrs))};
    case OpKind::Store:  // Lanes that repeat one store need not all make it.
      for (ValueId& operand : operands) operand = unstretched(operand);
      break;
    case OpKind::Arg: {
      const ValueId argument = intern(kind, {}, types[0], std::move(attrs));
      const std::optional<int64_t> assumed = facts_.constant(argument);
      return {assumed ? integer(*assumed, types[0].dtype) : argument};
    }
    case OpKind::Assign: operands[1] = unstretched(operands[1]); break;
    default: break;
  }
  if (info(kind).op_class == ir::OpClass::Elementwise) {
    return {broadcast(elementwise(kind, std::move(operands), types[0].dtype, std::move(attrs)), types[0].shape)};
  }
  if (is_pure(kind) && regions.empty()) return {intern(kind, std::move(operands), types[0], std::move(attrs))};
  const ir::Op& op = kernel()[builder_.append(kind, std::move(operands), types, std::move(attrs), std::move(regions))];
  facts_.learn(op);
  return op.results;
}

ValueId Folder::intern(OpKind kind, Values operands, const ir::Type& type, ir::Attributes attrs) {
  Key key = {static_cast<int64_t>(kind),
             static_cast<int64_t>(type.dtype),
             type.rank(),
             static_cast<int64_t>(operands.size()),
             attrs.param,
             attrs.axis,
             static_cast<int64_t>(attrs.bits),
             static_cast<int64_t>(attrs.reduction),
             static_cast<int64_t>(attrs.precision),
             attrs.reverse ? 1 : 0};
  for (const ValueId operand : operands) key.push_back(operand.index);
  key.insert(key.end(), type.shape.begin(), type.shape.end());
  key.insert(key.end(), attrs.axes.begin(), attrs.axes.end());
  key.insert(key.end(), attrs.text.begin(), attrs.text.end());
  const auto [entry, is_new] = known_.try_emplace(std::move(key));
  if (is_new) {
    entry->second = builder_.value(kind, std::move(operands), type, std::move(attrs));
    facts_.learn(kernel().def(entry->second));
    scopes_.back().push_back(entry);
  }
  return entry->second;
}

ValueId Folder::load(Values operands, const ir::Type& type, ir::Attributes attrs) {
  ir::Type loaded{type.dtype, {}};
  for (ValueId& operand : operands) {
    operand = unstretched(operand);
    loaded.shape = ir::stretch(loaded.shape, kernel().shape(operand));
  }
  if (is_read_only(kernel().signature, attrs.param)) {
    return broadcast(intern(OpKind::Load, std::move(operands), loaded, std::move(attrs)), type.shape);
  }
  const ValueId result = builder_.value(OpKind::Load, std::move(operands), loaded, std::move(attrs));
  facts_.learn(kernel().def(result));
  return broadcast(result, type.shape);
}

ValueId Folder::constant(Scalar scalar) { return intern(OpKind::Const, {}, {scalar.dtype, {}}, {.bits = scalar.bits}); }

std::optional<int64_t> Folder::literal(ValueId value) const {
  return is_result_of(kernel(), value, OpKind::Const) ? facts_.constant(value) : std::nullopt;
}

ValueId Folder::extent(int param, int axis) {
  const std::vector<Expr::Node>& nodes = kernel().signature.params[param].shape[axis].nodes();
  const ir::Type type{DType::I64, {}};
  if (nodes.size() == 1 && nodes[0].op == ExprOp::Int) return integer(nodes[0].value);
  if (nodes.size() == 1 && nodes[0].op == ExprOp::Dim)
    return intern(OpKind::Dim, {}, type, {.param = static_cast<int>(nodes[0].value)});
  return intern(OpKind::Extent, {}, type, {.param = param, .axis = axis});
}

ValueId Folder::iota(const Shape& shape, int axis, ValueId start) {
  if (!start) start = integer(0);
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  return shape[axis] == 1 ? start : intern(OpKind::Iota, {start}, {DType::I64, line});
}

ValueId Folder::unstretched(ValueId value) const {
  return is_result_of(kernel(), value, OpKind::Broadcast) ? kernel().def(value).operands[0] : value;
}

ValueId Folder::apply(OpKind kind, const Values& operands) {
  const bool gives_truth = is_comparison(kind) || kind == OpKind::Present;
  return elementwise(kind, operands,
                     gives_truth ? DType::Bool : kernel().dtype(operands[kind == OpKind::Where ? 1 : 0]));
}

ValueId Folder::cast(ValueId value, DType dtype) { return elementwise(OpKind::Cast, {value}, dtype); }

ValueId Folder::bitcast(ValueId value, DType dtype) { return elementwise(OpKind::Bitcast, {value}, dtype); }

ValueId Folder::all_of(const Values& tests) {
  ValueId result = truth(true);
  for (const ValueId test : tests) result = apply(OpKind::And, {result, test});
  return unstretched(result);
}

ValueId Folder::elementwise(OpKind kind, Values operands, DType dtype, ir::Attributes attrs) {
  Shape whole;
  Shape computed;
  for (ValueId& operand : operands) {
    whole = ir::stretch(whole, kernel().shape(operand));
    operand = unstretched(operand);
    computed = ir::stretch(computed, kernel().shape(operand));
  }
  if (is_commutative(kind) && literal(operands[0]) && !literal(operands[1])) std::swap(operands[0], operands[1]);
  if (const std::optional<ValueId> folded = fold(kind, operands, dtype)) return broadcast(*folded, whole);

  const auto is_literal = [&](ValueId operand) { return literal(operand).has_value(); };
  const bool is_present =
      !has_presence_ || (kind != OpKind::Only && std::all_of(operands.begin(), operands.end(), is_literal));
  ValueId result = intern(kind, std::move(operands), {dtype, computed}, std::move(attrs));
  if (const std::optional<int64_t> known = facts_.constant(result); known && is_present)
    result = integer(*known, dtype);
  return broadcast(result, whole);
}

std::optional<ValueId> Folder::fold(OpKind kind, const Values& operands, DType dtype) {
  const ValueId first = operands[0];
  const DType from = kernel().dtype(first);
  switch (kind) {
    case OpKind::Cast:
    case OpKind::Bitcast: {
      if (from == dtype) return first;
      if (!is_result_of(kernel(), first, OpKind::Const)) return std::nullopt;
      const uint64_t bits = kernel().def(first).attrs.bits;
      return constant(kind == OpKind::Cast ? Scalar{from, bits}.cast(dtype) : Scalar{dtype, bits});
    }
    case OpKind::Only: return literal(operands[1]) == 1 ? std::optional(first) : std::nullopt;
    case OpKind::Where:
      if (literal(first)) return operands[literal(first) == 1 ? 1 : 2];
      break;
    default: break;
  }
  if (dtype == DType::Bool && from == DType::Bool) return fold_logic(kind, operands);
  if (is_integer(from) && operands.size() == 2) return fold_integers(kind, first, operands[1]);
  return std::nullopt;
}

std::optional<ValueId> Folder::fold_logic(OpKind kind, const Values& operands) {
  const ValueId first = operands[0];
  if (kind == OpKind::Not && literal(first)) return truth(literal(first) == 0);
  if (kind == OpKind::And || kind == OpKind::Or) {
    const int64_t neutral = kind == OpKind::And ? 1 : 0;
    if (literal(operands[1]) == neutral || operands[1] == first) return first;
    if (literal(first) == neutral || (literal(operands[1]) && !has_presence_)) return operands[1];
  }
  if (kind == OpKind::Where && !has_presence_) {
    if (literal(operands[2]) == 0) return apply(OpKind::And, {first, operands[1]});
    if (literal(operands[1]) == 1) return apply(OpKind::Or, {first, operands[2]});
  }
  return std::nullopt;
}

std::optional<ValueId> Folder::fold_integers(OpKind kind, ValueId a, ValueId b) {
  const auto is_iota = [&](ValueId value) { return is_result_of(kernel(), value, OpKind::Iota); };
  switch (kind) {
    case OpKind::Add:
    case OpKind::Sub: {
      if (literal(b) == 0) return a;
      if (kind == OpKind::Add && is_iota(b)) std::swap(a, b);
      if (!is_iota(a) || !kernel().type(b).is_scalar() || has_presence_) return std::nullopt;
      const Interval half = {range_of(DType::I64).lo / 2, range_of(DType::I64).hi / 2};
      if (!facts_.range(a).within(half) || !facts_.range(b).within(half)) return std::nullopt;
      const ValueId start = apply(kind, {kernel().def(a).operands[0], b});
      return intern(OpKind::Iota, {start}, kernel().type(a));
    }
    case OpKind::Mul:
    case OpKind::Div:
    case OpKind::CeilDiv: return literal(b) == 1 ? std::optional(a) : std::nullopt;
    case OpKind::Shl:
    case OpKind::Shr: return literal(b) == 0 ? std::optional(a) : std::nullopt;
    case OpKind::Lt: return !has_presence_ && facts_.is_below(a, b) ? std::optional(truth(true)) : std::nullopt;
    case OpKind::Le: return !has_presence_ && facts_.is_at_most(a, b) ? std::optional(truth(true)) : std::nullopt;
    default: return std::nullopt;
  }
}

ValueId Folder::broadcast(ValueId value, const Shape& shape) {
  if (kernel().shape(value) == shape) return value;
  value = unstretched(value);
  return shape.empty() ? value : intern(OpKind::Broadcast, {value}, {kernel().dtype(value), shape});
}

ValueId Folder::substitute(ValueId formula, const Values& coordinates, std::map<ValueId, ValueId>& done) {
  if (kernel().type(formula).is_scalar()) return formula;
  if (const auto found = done.find(formula); found != done.end()) return found->second;
  const ir::Op& op = kernel().def(formula);
  if (op.kind == OpKind::Iota) {
    const ValueId position = unstretched(coordinates[long_axes(kernel().shape(formula))[0]]);
    const bool is_plain =
        is_result_of(kernel(), position, OpKind::Iota) && literal(kernel().def(position).operands[0]) == 0;
    return is_plain ? intern(OpKind::Iota, op.operands, kernel().type(position))
                    : apply(OpKind::Add, {op.operands[0], position});
  }
  Values operands;
  for (const ValueId operand : op.operands) operands.push_back(substitute(operand, coordinates, done));
  if (op.kind == OpKind::Broadcast) return operands[0];
  return done[formula] = unstretched(elementwise(op.kind, operands, kernel().dtype(formula), op.attrs));
}

ValueId Folder::take(ValueId value, const Values& indices, const Shape& shape) {
  value = unstretched(value);
  const Shape from = kernel().shape(value);
  if (!has_presence_ && (from.empty() || facts_.is_formula(value))) {
    std::map<ValueId, ValueId> done;
    return broadcast(substitute(value, indices, done), shape);
  }
  if (from.empty()) value = broadcast(value, Shape(indices.size(), 1));
  Values operands = {value};
  Shape taken(shape.size(), 1);
  for (size_t axis = 0; axis < indices.size(); ++axis) {
    const bool matters = has_presence_ || from[axis] > 1;
    operands.push_back(matters ? unstretched(indices[axis]) : integer(0));
    taken = ir::stretch(taken, kernel().shape(operands.back()));
  }
  return broadcast(intern(OpKind::Take, operands, {kernel().dtype(value), taken}), shape);
}

ValueId Folder::reshape(ValueId value, const Shape& shape) {
  const Shape from = kernel().shape(value);
  if (from == shape) return value;
  const ValueId source = unstretched(value);
  if (kernel().type(source).is_scalar()) return broadcast(source, shape);
  if (facts_.is_formula(value)) {
    std::map<ValueId, ValueId> done;
    return broadcast(substitute(value, reshaped_coordinates(*this, from, shape, shape), done), shape);
  }
  if (is_result_of(kernel(), value, OpKind::Reshape)) return reshape(kernel().def(value).operands[0], shape);

  // Where only axes of 1 come and go, a broadcast can stay on the outside.
  const std::vector<int> old_axes = long_axes(from);
  const std::vector<int> new_axes = long_axes(shape);
  const auto same_extent = [&](int a, int b) { return from[a] == shape[b]; };
  if (source != value && std::equal(old_axes.begin(), old_axes.end(), new_axes.begin(), new_axes.end(), same_extent)) {
    Shape smaller = shape;
    for (size_t k = 0; k < new_axes.size(); ++k) smaller[new_axes[k]] = kernel().shape(source)[old_axes[k]];
    return broadcast(reshape(source, smaller), shape);
  }
  return intern(OpKind::Reshape, {value}, {kernel().dtype(value), shape});
}

ValueId Folder::permute(ValueId value, const std::vector<int64_t>& axes) {
  if (kernel().type(value).is_scalar() || std::is_sorted(axes.begin(), axes.end())) return value;
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(kernel().shape(value)[axis]);
  if (unstretched(value) != value) return broadcast(permute(unstretched(value), axes), shape);
  if (long_axes(shape).size() <= 1) return reshape(value, shape);
  if (!facts_.is_formula(value))
    return intern(OpKind::Permute, {value}, {kernel().dtype(value), shape}, {.axes = axes});
  Values coordinates(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) coordinates[axes[axis]] = iota(shape, static_cast<int>(axis));
  std::map<ValueId, ValueId> done;
  return broadcast(substitute(value, coordinates, done), shape);
}

ValueId Folder::reduce(ValueId value, ir::Reduction reduction, const std::vector<int64_t>& axes) {
  ir::Type type = kernel().type(value);
  for (const int64_t axis : axes) type.shape[axis] = 1;
  return type == kernel().type(value) ? value
                                      : intern(OpKind::Reduce, {value}, type, {.axes = axes, .reduction = reduction});
}

Folder::Values Folder::open(const std::vector<ir::Type>& params) {
  scopes_.emplace_back();
  ir::Op unknown{.kind = OpKind::Yield, .results = builder_.open(params)};
  facts_.learn(unknown);
  return unknown.results;
}

ValueId Folder::open_loop(ValueId lo, ValueId hi, ValueId step) {
  const ValueId counter = open({{DType::I64, {}}})[0];
  facts_.learn_counter(counter, lo, hi, step);
  return counter;
}

ir::Region Folder::close() {
  for (const auto& entry : scopes_.back()) known_.erase(entry);
  scopes_.pop_back();
  return builder_.close();
}

Folder::Values reshaped_coordinates(Folder& folder, const Shape& from, const Shape& to, const Shape& room) {
  Folder::Values coordinates(from.size(), folder.integer(0));
  const std::vector<int> old_axes = long_axes(from);
  const std::vector<int> new_axes = long_axes(to);
  // From the back, each run of axes holds the same lanes as a run on the other side.
  size_t old_end = old_axes.size();
  size_t new_end = new_axes.size();
  while (old_end > 0) {
    size_t old_begin = old_end - 1;
    int64_t old_lanes = from[old_axes[old_begin]];
    int64_t new_lanes = 1;
    ValueId flat = folder.integer(0);
    while (new_lanes != old_lanes) {
      if (old_lanes < new_lanes) {
        old_lanes *= from[old_axes[--old_begin]];
        continue;
      }
      const int axis = new_axes[--new_end];
      flat = folder.apply(OpKind::Add,
                          {folder.apply(OpKind::Mul, {folder.iota(room, axis), folder.integer(new_lanes)}), flat});
      new_lanes *= to[axis];
    }
    for (; old_end > old_begin + 1; --old_end) {
      const ValueId extent = folder.integer(from[old_axes[old_end - 1]]);
      coordinates[old_axes[old_end - 1]] = folder.apply(OpKind::Mod, {flat, extent});
      flat = folder.apply(OpKind::Div, {flat, extent});
    }
    coordinates[old_axes[--old_end]] = flat;
  }
  return coordinates;
}

}  // namespace tile::passes
