#include "passes/facts.h"

#include <algorithm>
#include <set>

#include "tile/core/scalar.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int max_search_depth = 10;
constexpr int max_formula_size = 48;
constexpr int max_mask_size = 512;  // A mask's tests are evaluated one by one, so it may have many.

bool lists(const std::vector<int>& params, int param) { return std::count(params.begin(), params.end(), param) > 0; }

Interval hull(const Interval& a, const Interval& b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

/// For a function that is monotonic in each operand.
template <class Function>
Interval over_corners(const Interval& a, const Interval& b, Function function) {
  const Wide corners[] = {function(a.lo, b.lo), function(a.lo, b.hi), function(a.hi, b.lo), function(a.hi, b.hi)};
  return {*std::min_element(corners, corners + 4), *std::max_element(corners, corners + 4)};
}

Wide floor_div(Wide a, Wide b) { return a / b - (a % b < 0 ? 1 : 0); }

Interval truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

std::optional<Interval> binary_range(OpKind kind, const Interval& a, const Interval& b) {
  const Interval signed_words = range_of(DType::I64);
  const bool apart = a.hi < b.lo || b.hi < a.lo;
  const bool same = a.lo == a.hi && b.lo == b.hi && a.lo == b.lo;
  switch (kind) {
    case OpKind::Add: return Interval{a.lo + b.lo, a.hi + b.hi};
    case OpKind::Sub: return Interval{a.lo - b.hi, a.hi - b.lo};
    case OpKind::Minimum: return Interval{std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case OpKind::Maximum: return Interval{std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case OpKind::Eq: return truth(same, apart);
    case OpKind::Ne: return truth(apart, same);
    case OpKind::Lt: return truth(a.hi < b.lo, a.lo >= b.hi);
    case OpKind::Le: return truth(a.hi <= b.lo, a.lo > b.hi);
    case OpKind::Mul:
      if (!a.within(signed_words) || !b.within(signed_words)) return std::nullopt;
      return over_corners(a, b, [](Wide x, Wide y) { return x * y; });
    case OpKind::Div:
    case OpKind::CeilDiv:
      if (b.lo < 0) return std::nullopt;
      if (b.lo == 0) return hull(a, {0, 0});
      return over_corners(a, b, [&](Wide x, Wide y) { return floor_div(kind == OpKind::Div ? x : x + y - 1, y); });
    case OpKind::Mod:
      if (b.lo < 0) return std::nullopt;
      return Interval{0, std::max<Wide>(a.lo >= 0 ? std::min(a.hi, b.hi - 1) : b.hi - 1, 0)};
    case OpKind::And:
      if (a.lo < 0 && b.lo < 0) return std::nullopt;
      return Interval{0, std::min(a.lo < 0 ? b.hi : a.hi, b.lo < 0 ? a.hi : b.hi)};
    case OpKind::Shl:
      if (!b.within({0, 62})) return std::nullopt;
      return over_corners(a, b, [](Wide x, Wide y) { return x * (Wide{1} << y); });
    case OpKind::Shr:
      if (!b.within({0, 63})) return hull(a, {a.lo < 0 ? -1 : 0, 0});
      return over_corners(a, b, [](Wide x, Wide y) { return x >> y; });
    default: return std::nullopt;
  }
}

}  // namespace

Interval range_of(DType dtype) {
  if (!is_integer(dtype)) return {0, 1};
  const Wide count = Wide{1} << bit_width(dtype);
  return is_signed(dtype) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

int Assumptions::contiguous_axis(const Signature& signature, int param) const {
  const Param& memory = signature.params[param];
  if (memory.kind == ParamKind::Pointer) return 0;
  if (memory.strided && !may_guard_layout(param)) return -1;
  return static_cast<int>(memory.shape.size()) - (lists(transposed, param) ? 2 : 1);
}

Facts::Facts(const ir::Kernel& kernel, const Assumptions& assumptions) : kernel_(kernel), assumptions_(assumptions) {
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) {
    learn(op);
    if (op.kind == OpKind::For) {
      learn_counter(op.regions[0].params[0], op.operands[0], op.operands[1], op.operands[2]);
    } else if (!op.regions.empty()) {
      for (const ValueId param : op.regions[0].params) known_[param].range = range_of(kernel.dtype(param));
    }
  });
}

void Facts::learn(const Op& op) {
  for (const ValueId result : op.results) known_[result].range = range_of(kernel_.dtype(result));
  if (op.results.size() != 1) return;
  Known known = known_[op.result()];
  known.formula_size = formula_size(op);
  if (op.kind == OpKind::Within) known.below = op.operands[2];
  if (!is_float(kernel_.dtype(op.result()))) {
    const std::optional<Interval> range = unwrapped_range(op);
    known.exact = range && range->within(known.range);
    if (known.exact) known.range = *range;
  }
  known_[op.result()] = known;
}

void Facts::learn_counter(ValueId counter, ValueId lo, ValueId hi, ValueId step) {
  const Interval first = range(lo);
  const Interval end = range(hi);
  if (constant(step).value_or(1) < 0) {
    known_[counter].range = {std::min(end.lo + 1, first.hi), first.hi};
  } else {
    known_[counter] = {.range = {first.lo, std::max(end.hi - 1, first.lo)}, .below = hi};
  }
}

std::optional<Interval> Facts::unwrapped_range(const Op& op) const {
  const auto is_float_operand = [&](ValueId operand) { return is_float(kernel_.dtype(operand)); };
  if (std::any_of(op.operands.begin(), op.operands.end(), is_float_operand)) return std::nullopt;
  const auto operand = [&](size_t index) { return range(op.operands[index]); };
  const DType dtype = kernel_.dtype(op.result());
  const Wide limit = assumptions_.narrow ? Assumptions::narrow_limit : max_extent;
  switch (op.kind) {
    case OpKind::Const: {
      const Wide value = is_signed(dtype) ? Wide{Scalar{dtype, op.attrs.bits}.to_int()} : Wide{op.attrs.bits};
      return Interval{value, value};
    }
    case OpKind::Arg: {
      if (lists(assumptions_.unit_args, op.attrs.param)) return Interval{1, 1};
      if (!lists(assumptions_.narrow_args, op.attrs.param)) return std::nullopt;
      return Interval{is_signed(dtype) ? -limit : 0, limit};
    }
    case OpKind::Dim:
    case OpKind::Extent: return Interval{0, limit};
    case OpKind::Programs: return Interval{1, limit};
    case OpKind::ProgramId: return Interval{0, limit - 1};
    case OpKind::Iota:
      return Interval{operand(0).lo,
                      std::min(operand(0).hi + ir::lane_count(kernel_.shape(op.result())) - 1, range_of(dtype).hi)};
    case OpKind::Within: {
      const Interval both{std::max(operand(0).lo, operand(1).lo), std::min(operand(0).hi, operand(2).hi - 1)};
      return both.lo <= both.hi ? both : operand(0);
    }
    case OpKind::Cast:
      if (dtype == DType::Bool) return std::nullopt;
      return operand(0);
    case OpKind::Only:
    case OpKind::Broadcast:
    case OpKind::Reshape:
    case OpKind::Permute:
    case OpKind::Take:
    case OpKind::Convert: return operand(0);
    case OpKind::Neg: return Interval{-operand(0).hi, -operand(0).lo};
    case OpKind::Where: return hull(operand(1), operand(2));
    case OpKind::Fill: return hull(operand(0), operand(1));
    default:
      if (op.op_class() != ir::OpClass::Elementwise || op.operands.size() != 2) return std::nullopt;
      return binary_range(op.kind, operand(0), operand(1));
  }
}

int Facts::formula_size(const Op& op) const {
  if (kernel_.type(op.result()).is_scalar()) return 0;
  if (op.kind == OpKind::Iota) return 1;
  if (op.kind != OpKind::Broadcast && (op.op_class() != ir::OpClass::Elementwise || op.kind == OpKind::Ptx)) return 0;
  int size = 1;
  for (const ValueId operand : op.operands) {
    if (kernel_.type(operand).is_scalar()) continue;
    if (!is_formula(operand)) return 0;
    size += known_[operand].formula_size;
  }
  const bool is_mask = kernel_.dtype(op.result()) == DType::Bool || op.kind == OpKind::Broadcast;
  return size <= (is_mask ? max_mask_size : max_formula_size) ? size : 0;
}

std::optional<int64_t> Facts::constant(ValueId value) const {
  const Interval interval = range(value);
  if (is_float(kernel_.dtype(value)) || interval.lo != interval.hi) return std::nullopt;
  return static_cast<int64_t>(interval.lo);
}

bool Facts::is_below(ValueId a, ValueId b) const {
  return range(a).hi < range(b).lo || (known_[a].below && is_at_most(known_[a].below, b));
}

bool Facts::is_at_most(ValueId a, ValueId b) const { return is_at_most(a, b, 0); }

bool Facts::is_at_most(ValueId a, ValueId b, int depth) const {
  if (a == b || range(a).hi <= range(b).lo) return true;
  if (depth == max_search_depth) return false;
  if (known_[a].below) return is_at_most(known_[a].below, b, depth + 1);
  if (!is_result_of(kernel_, a, OpKind::Minimum)) return false;
  const std::vector<ValueId>& sides = kernel_.def(a).operands;
  return is_at_most(sides[0], b, depth + 1) || is_at_most(sides[1], b, depth + 1);
}

std::optional<int64_t> Facts::slope(ValueId value, int axis, bool may_wrap) const {
  return slope(value, axis, may_wrap, 0);
}

std::optional<int64_t> Facts::slope(ValueId value, int axis, bool may_wrap, int depth) const {
  if (!varies_along(kernel_, value, axis)) return 0;
  if (depth == max_search_depth || !is_integer(kernel_.dtype(value))) return std::nullopt;
  const Op& op = kernel_.def(value);
  if (op.kind == OpKind::Iota) return 1;
  if (!is_exact(value) && !(may_wrap && kernel_.dtype(value) == DType::I64)) return std::nullopt;
  const auto of = [&](size_t index) { return slope(op.operands[index], axis, may_wrap, depth + 1); };
  const auto combine = [](std::optional<int64_t> a, std::optional<int64_t> b, auto function) -> std::optional<int64_t> {
    if (!a || !b) return std::nullopt;
    const Wide result = function(Wide{*a}, Wide{*b});
    if (!Interval{result, result}.within(range_of(DType::I32))) return std::nullopt;
    return static_cast<int64_t>(result);
  };
  switch (op.kind) {
    case OpKind::Broadcast:
    case OpKind::Convert: return of(0);
    case OpKind::Cast: return slope(op.operands[0], axis, false, depth + 1);
    case OpKind::Neg: return combine(0, of(0), std::minus<>());
    case OpKind::Add: return combine(of(0), of(1), std::plus<>());
    case OpKind::Sub: return combine(of(0), of(1), std::minus<>());
    case OpKind::Mul: return combine(of(0), constant(op.operands[1]), std::multiplies<>());
    default: return std::nullopt;
  }
}

std::optional<int64_t> Facts::test_slope(ValueId test, int axis, bool may_wrap) const {
  if (!varies_along(kernel_, test, axis)) return 0;
  const Op& op = kernel_.def(test);
  if (op.kind != OpKind::Lt && op.kind != OpKind::Le) return std::nullopt;
  const std::optional<int64_t> left = slope(op.operands[0], axis, may_wrap);
  const std::optional<int64_t> right = slope(op.operands[1], axis, may_wrap);
  if (!left || !right) return std::nullopt;
  return *left - *right;
}

bool has_op(const ir::Kernel& kernel, OpKind kind) {
  bool found = false;
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) { found = found || op.kind == kind; });
  return found;
}

std::vector<ValueId> conjuncts(const ir::Kernel& kernel, ValueId mask) {
  std::vector<ValueId> tests;
  std::set<ValueId> seen;
  for (std::vector<ValueId> pending = {mask}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (!seen.insert(next).second) continue;
    if (is_result_of(kernel, next, OpKind::And) || is_result_of(kernel, next, OpKind::Broadcast)) {
      pending.insert(pending.end(), kernel.def(next).operands.rbegin(), kernel.def(next).operands.rend());
    } else if (!is_result_of(kernel, next, OpKind::Const) || kernel.def(next).attrs.bits == 0) {
      tests.push_back(next);
    }
  }
  return tests;
}

IdMap<ValueId, std::vector<ir::OpId>> find_users(const ir::Kernel& kernel) {
  IdMap<ValueId, std::vector<ir::OpId>> users;
  kernel.walk(kernel.body, [&](ir::OpId id, const Op& op) {
    for (const ValueId operand : op.operands) users[operand].push_back(id);
  });
  return users;
}

}  // namespace tile::passes
