// Shares a long loop of sums among several programs.
#include "passes/split_loop.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "ir/builder.h"
#include "passes/assume.h"
#include "passes/repack.h"
#include "passes/simplify.h"
#include "passes/thin_axis.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int64_t shares_at_once = 8;  // So that their loads are in flight together.
constexpr int64_t lanes_to_finish = 512;
constexpr int max_term_depth = 16;

/// What a launch would make of a bound. It only steers how far the loop is split, so wrapping does not matter.
std::optional<Expr> bound_at_launch(const ir::Kernel& kernel, ValueId value, int depth = 0) {
  static constexpr std::pair<OpKind, ExprOp> binary[] = {
      {OpKind::Add, ExprOp::Add},         {OpKind::Sub, ExprOp::Sub},     {OpKind::Mul, ExprOp::Mul},
      {OpKind::Div, ExprOp::Div},         {OpKind::Minimum, ExprOp::Min}, {OpKind::Maximum, ExprOp::Max},
      {OpKind::CeilDiv, ExprOp::CeilDiv},
  };
  const Op& op = kernel.def(value);
  if (!is_integer(kernel.dtype(value)) || depth == 4) return std::nullopt;
  if (op.kind == OpKind::Const) return Scalar{kernel.dtype(value), op.attrs.bits}.to_int();
  if (op.kind == OpKind::Dim) return Expr::leaf(ExprOp::Dim, op.attrs.param);
  if (op.kind == OpKind::Arg) return Expr::leaf(ExprOp::Scalar, op.attrs.param);
  if (op.kind == OpKind::Cast) return bound_at_launch(kernel, op.operands[0], depth + 1);
  for (const auto& [kind, host] : binary) {
    if (op.kind != kind) continue;
    const std::optional<Expr> a = bound_at_launch(kernel, op.operands[0], depth + 1);
    const std::optional<Expr> b = bound_at_launch(kernel, op.operands[1], depth + 1);
    if (a && b) return Expr::apply(host, {*a, *b});
  }
  return std::nullopt;
}

class SumFinder {
 public:
  SumFinder(const ir::Kernel& kernel, const Op& loop) : kernel_(kernel), loop_(loop), users_(find_users(kernel)) {}

  /// The cells from outside that the loop changes. Empty unless it does nothing but add to them.
  std::vector<ValueId> run() {
    bool only_adds = true;
    std::map<ValueId, int> reads;
    std::map<ValueId, int> additions;
    kernel_.walk(loop_.regions[0], [&](OpId id, const Op& op) {
      inside_.insert(id);
      const bool leaves =
          op.kind == OpKind::Return || (op.kind == OpKind::Break && op.attrs.label == loop_.attrs.label);
      only_adds = only_adds && !leaves && op.op_class() != ir::OpClass::Write;
      if (op.kind == OpKind::Read) ++reads[op.operands[0]];
      if (op.kind != OpKind::Assign || inside_.contains(kernel_[op.operands[0]].def)) return;
      ++additions[op.operands[0]];
      only_adds = only_adds && has_term(op.operands[1], op.operands[0], 0);
    });
    std::vector<ValueId> sums;
    for (const auto& [cell, count] : additions) {
      const ir::Type& type = kernel_.type(cell);
      if (!only_adds || reads[cell] != count || type.rank() > 3 || type.dtype == DType::Bool || is_storage(type.dtype))
        return {};
      sums.push_back(cell);
    }
    return sums;
  }

 private:
  /// Whether `value` is the cell plus something, and nothing else sees it on the way.
  bool has_term(ValueId value, ValueId cell, int depth) const {
    const Op& op = kernel_.def(value);
    if (depth == max_term_depth || users_[value].size() != 1 || !inside_.contains(kernel_[value].def)) return false;
    const auto in = [&](size_t operand) { return has_term(op.operands[operand], cell, depth + 1); };
    switch (op.kind) {
      case OpKind::Read: return op.operands[0] == cell;
      case OpKind::Add: return in(0) || in(1);
      case OpKind::Sub: return in(0);
      case OpKind::Fma: return in(2);
      default: return false;
    }
  }

  const ir::Kernel& kernel_;
  const Op& loop_;
  const IdMap<ValueId, std::vector<OpId>> users_;
  std::set<OpId> inside_;
};

std::optional<Expr> product_depth(const ir::Kernel& kernel, const Op& loop) {
  int64_t terms = 0;
  kernel.walk(loop.regions[0], [&](OpId, const Op& op) {
    if (op.kind == OpKind::Dot) terms = std::max(terms, kernel.shape(op.operands[0]).back());
  });
  const std::optional<Expr> lo = bound_at_launch(kernel, loop.operands[0]);
  const std::optional<Expr> hi = bound_at_launch(kernel, loop.operands[1]);
  if (terms == 0 || !lo || !hi) return std::nullopt;
  const Expr span = same(*lo, 0) ? *hi : Expr::apply(ExprOp::Sub, {*hi, *lo});
  const auto step = static_cast<int64_t>(kernel.def(loop.operands[2]).attrs.bits);
  return step == terms ? span : Expr::apply(ExprOp::Mul, {Expr::apply(ExprOp::Div, {span, step}), terms});
}

/// Builds one of the two kernels: what came before the loop, and then its own part.
class HalfBuilder {
 public:
  HalfBuilder(const ir::Kernel& original, const SummingLoop& loop, const std::vector<Param>& temps, bool writes)
      : original_(original), loop_(loop), kernel_(original), builder_(kernel_), id_(original.body.ops[loop.position]) {
    for (const Param& temp : temps) kernel_.signature.params.emplace_back(temp).is_mut = writes;
    kernel_.body.ops.resize(loop.position);
    builder_.location = kernel_[id_].location;
    program_ = number(0);
    for (int axis = 0; axis < std::ssize(kernel_.grid); ++axis) {
      program_ = apply(OpKind::Add, apply(OpKind::Mul, program_, along(OpKind::Programs, axis)),
                       along(OpKind::ProgramId, axis));
    }
    const ValueId programs = builder_.value(OpKind::Extent, {}, {}, {.param = temp_of(0), .axis = 1});
    program_ = builder_.value(OpKind::Within, {program_, number(0), programs}, {});
  }

  ir::Kernel partial(const Expr& splits) {
    const int axis = static_cast<int>(kernel_.grid.size());
    kernel_.grid.push_back(splits);
    for (const ValueId sum : loop_.sums) builder_.append(OpKind::Assign, {sum, zero(sum)});

    Op& loop = kernel_[id_];
    const std::vector<ValueId> bounds = loop.operands;
    const ValueId share = along(OpKind::ProgramId, axis);
    const ValueId span = apply(OpKind::Maximum, apply(OpKind::Sub, bounds[1], bounds[0]), number(0));
    const ValueId trips = apply(OpKind::CeilDiv, span, bounds[2]);
    const ValueId each = apply(OpKind::CeilDiv, trips, along(OpKind::Programs, axis));
    const auto start_of = [&](ValueId which) {
      const ValueId before = apply(OpKind::Minimum, apply(OpKind::Mul, which, each), trips);
      return apply(OpKind::Add, bounds[0], apply(OpKind::Mul, before, bounds[2]));
    };
    loop.operands[0] = named(start_of(share), "share_start");
    loop.operands[1] =
        named(apply(OpKind::Minimum, start_of(apply(OpKind::Add, share, number(1))), bounds[1]), "share_end");
    builder_.keep(id_);

    for (size_t k = 0; k < loop_.sums.size(); ++k) {
      const ValueId sum = read(loop_.sums[k]);
      std::vector<ValueId> operands = {builder_.constant({DType::Bool, 1}), sum, share, program_};
      add_positions(operands, kernel_.shape(sum), 0);
      builder_.append(OpKind::Store, operands, {}, {.param = temp_of(k)});
    }
    return std::move(kernel_);
  }

  ir::Kernel finish(int64_t at_once) {
    for (size_t k = 0; k < loop_.sums.size(); ++k) add_shares(k, at_once);
    for (size_t k = loop_.position + 1; k < original_.body.ops.size(); ++k) builder_.keep(original_.body.ops[k]);
    remove_dead_code(kernel_);
    return std::move(kernel_);
  }

 private:
  int temp_of(size_t sum) const { return static_cast<int>(original_.signature.params.size() + sum); }
  ValueId number(int64_t value) { return builder_.constant(Scalar::from_int(DType::I64, value)); }
  ValueId zero(ValueId like) { return builder_.constant({kernel_.dtype(like), 0}); }
  ValueId along(OpKind kind, int axis) { return builder_.value(kind, {}, {}, {.axis = axis}); }
  ValueId apply(OpKind kind, ValueId a, ValueId b) { return builder_.value(kind, {a, b}, kernel_.type(a)); }
  ValueId read(ValueId cell) { return builder_.value(OpKind::Read, {cell}, kernel_.type(cell)); }

  ValueId named(ValueId value, const char* name) {
    kernel_[value].name = name;
    return value;
  }

  ValueId reshaped(ValueId value, ir::Shape shape) {
    return builder_.value(OpKind::Reshape, {value}, {kernel_.dtype(value), std::move(shape)});
  }

  ValueId positions(const ir::Shape& shape, size_t axis, ValueId start) {
    ir::Shape line(shape.size(), 1);
    line[axis] = shape[axis];
    return shape[axis] == 1 ? start : builder_.value(OpKind::Iota, {start}, {DType::I64, line});
  }

  void add_positions(std::vector<ValueId>& indices, const ir::Shape& shape, size_t first_axis) {
    for (size_t axis = first_axis; axis < shape.size(); ++axis) indices.push_back(positions(shape, axis, number(0)));
  }

  /// No share stored the lanes where the sum is absent, so those are not loaded.
  void add_shares(size_t index, int64_t at_once) {
    const ValueId cell = loop_.sums[index];
    const ir::Type type = kernel_.type(cell);
    ir::Type one = type;
    one.shape.insert(one.shape.begin(), 1);
    ir::Type several = one;
    several.shape[0] = at_once;

    const ValueId before = read(cell);
    const ValueId stored = reshaped(builder_.value(OpKind::Present, {before}, {DType::Bool, type.shape}), one.shape);
    const ValueId zeros = builder_.value(OpKind::Broadcast, {zero(cell)}, several);
    const ValueId shares = named(builder_.value(OpKind::Var, {zeros}, several), "shares");
    const std::vector<ValueId> bounds = {number(0), builder_.value(OpKind::Extent, {}, {}, {.param = temp_of(index)}),
                                         number(at_once)};
    const ValueId share = named(builder_.open({ir::Type{}})[0], "share");
    std::vector<ValueId> operands = {stored, zero(cell), positions(several.shape, 0, share), program_};
    add_positions(operands, several.shape, 1);
    const ValueId loaded = builder_.value(OpKind::Load, operands, several, {.param = temp_of(index)});
    builder_.append(OpKind::Assign, {shares, apply(OpKind::Add, read(shares), loaded)});
    builder_.append(OpKind::For, bounds, {}, {.label = kernel_[id_].attrs.label}, {builder_.close()});

    const ValueId total = builder_.value(OpKind::Reduce, {read(shares)}, one, {.axes = {0}});
    builder_.append(OpKind::Assign, {cell, apply(OpKind::Add, before, reshaped(total, type.shape))});
  }

  const ir::Kernel& original_;
  const SummingLoop& loop_;
  ir::Kernel kernel_;
  ir::Builder builder_;
  OpId id_;
  ValueId program_;  ///< Its number in the original grid.
};

ir::Kernel finishing_kernel(const ir::Kernel& kernel, const SummingLoop& loop, const std::vector<Param>& temps) {
  const auto are_small = [&](const ir::Kernel& in) {
    return std::all_of(loop.sums.begin(), loop.sums.end(),
                       [&](ValueId sum) { return ir::lane_count(in.shape(sum)) <= 4 * lanes_to_finish; });
  };
  const auto build = [&](int64_t at_once) { return HalfBuilder(kernel, loop, temps, false).finish(at_once); };
  const ValueId largest = *std::max_element(loop.sums.begin(), loop.sums.end(), [&](ValueId a, ValueId b) {
    return ir::lane_count(kernel.shape(a)) < ir::lane_count(kernel.shape(b));
  });
  const ir::Shape& shape = kernel.shape(largest);
  if (ir::lane_count(shape) > lanes_to_finish) {
    const int axis = std::max(static_cast<int>(shape.size()) - 2, 0);
    const auto most_rows =
        static_cast<uint64_t>(std::max<int64_t>(lanes_to_finish * shape[axis] / ir::lane_count(shape), 2));
    const int64_t rows = std::gcd(shape[axis], static_cast<int64_t>(std::bit_floor(most_rows)));
    // An axis of 1 would stretch, and could hold no positions.
    std::optional<ir::Kernel> dealt = rows > 1 ? deal_lanes(build(shares_at_once), largest, axis, rows) : std::nullopt;
    if (dealt && are_small(*dealt)) return std::move(*dealt);
  }
  return build(are_small(kernel) ? shares_at_once : 1);
}

}  // namespace

std::optional<SummingLoop> find_summing_loop(const ir::Kernel& kernel) {
  for (size_t position = 0; position < kernel.body.ops.size(); ++position) {
    const Op& op = kernel[kernel.body.ops[position]];
    const bool counts_up = op.kind == OpKind::For && is_result_of(kernel, op.operands[2], OpKind::Const) &&
                           static_cast<int64_t>(kernel.def(op.operands[2]).attrs.bits) > 0;
    if (counts_up) {
      std::vector<ValueId> sums = SumFinder(kernel, op).run();
      if (!sums.empty()) return SummingLoop{position, std::move(sums), product_depth(kernel, op)};
    }
    bool has_effect = false;
    kernel.walk({{}, {kernel.body.ops[position]}},
                [&](OpId, const Op& each) { has_effect = has_effect || each.op_class() == ir::OpClass::Write; });
    if (has_effect) break;
  }
  return std::nullopt;
}

SplitLoop split_loop(const ir::Kernel& kernel, const SummingLoop& loop, const Expr& splits) {
  SplitLoop result;
  Signature signature = kernel.signature;
  for (const ValueId sum : loop.sums) {
    Param temp{.name = unused_name(signature, (kernel[sum].name.empty() ? "sum" : kernel[sum].name) + "_shares"),
               .kind = ParamKind::Tensor,
               .dtype = kernel.dtype(sum),
               .shape = {splits, program_count(kernel)},
               .is_mut = true};
    temp.shape.insert(temp.shape.end(), kernel.shape(sum).begin(), kernel.shape(sum).end());
    signature.params.push_back(result.temps.emplace_back(std::move(temp)));
  }
  result.partial = HalfBuilder(kernel, loop, result.temps, true).partial(splits);
  result.finish = finishing_kernel(kernel, loop, result.temps);
  return result;
}

}  // namespace tile::passes
