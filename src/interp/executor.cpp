// Runs one program after another: control flow, cells, and the choice of routine for every other op.
#include "interp/executor.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "interp/pure_ops.h"
#include "support/check.h"

namespace tile::interp {
namespace {

using ir::OpClass;
using ir::OpKind;

Block index_scalar(int64_t value) { return Block(Scalar::from_int(DType::I64, value)); }

bool targets(const ir::Op* jump, const ir::Op& op) {
  return jump != nullptr && jump->kind != OpKind::Return && jump->attrs.label == op.attrs.label &&
         (jump->kind == OpKind::Break || op.kind != OpKind::Scope);
}

/// Whether the loop goes on after a trip that ended with `jump`.
bool goes_on(const ir::Op* jump, const ir::Op& loop) {
  return jump == nullptr || (jump->kind == OpKind::Continue && targets(jump, loop));
}

Block tile_of(const ir::Type& type, const Block& start, const Block& hi) {
  Block result(type);
  const bool has_bounds = start.present[0] != 0 && hi.present[0] != 0;
  for (size_t lane = 0; lane < result.size(); ++lane) {
    result.bits[lane] = start.bits[0] + lane;
    if (!has_bounds || start.whole(0) + lane >= hi.whole(0)) result.set_absent(lane);
    if (start.error(0) + hi.error(0) > 0) result.set_error(lane, unspecified);
  }
  return result;
}

}  // namespace

Executor::Executor(Run& run, Shadow& shadow)
    : run_(run), kernel_(run.kernel), memory_(run, shadow), values_(run.kernel.values.size()) {}

void Executor::run_program() {
  position_ = run_.position(run_.program);
  has_acquired_ = false;
  memory_.start_program();
  execute(kernel_.body);
}

// Control flow.

Executor::Jump Executor::execute(const ir::Region& region) {
  for (const ir::OpId id : region.ops) {
    const ir::Op& op = kernel_[id];
    spend(op);
    if (op.op_class() != OpClass::Control) {
      step(op);
    } else if (const Jump jump = control(op)) {
      return jump;
    }
  }
  return nullptr;
}

Executor::Jump Executor::control(const ir::Op& op) {
  if (op.kind == OpKind::Yield) return nullptr;
  if (op.kind == OpKind::If) return branch(op);
  return op.regions.empty() ? &op : framed(op);
}

Executor::Jump Executor::branch(const ir::Op& op) {
  const Jump jump = execute(op.regions[at(op.operands[0]).is_true(0) ? 0 : 1]);
  if (steers_in_doubt(op)) {
    for (const ir::Region& region : op.regions) spoil_effects(region);
  }
  return jump;
}

Executor::Jump Executor::framed(const ir::Op& op) {
  frames_.push_back({&op, steers_in_doubt(op)});
  const Jump jump = op.kind == OpKind::For ? count(op) : op.kind == OpKind::Loop ? repeat(op) : execute(op.regions[0]);
  if (frames_.back().in_doubt) spoil_effects(op.regions[0]);
  frames_.pop_back();
  return targets(jump, op) ? nullptr : jump;
}

Executor::Jump Executor::count(const ir::Op& op) {
  for (const ir::ValueId bound : op.operands) {
    if (at(bound).present[0] == 0) return nullptr;
  }
  const Whole hi = at(op.operands[1]).whole(0);
  const Whole step = at(op.operands[2]).whole(0);
  const bool counts_down = step < 0 && kernel_.def(op.operands[2]).kind == OpKind::Const;
  if (step <= 0 && !counts_down) return nullptr;
  const ir::Region& body = op.regions[0];
  for (Whole index = at(op.operands[0]).whole(0); counts_down ? index > hi : index < hi; index += step) {
    spend(op);
    at(body.params[0]) = index_scalar(static_cast<int64_t>(index));
    if (const Jump jump = execute(body); !goes_on(jump, op)) return jump;
  }
  return nullptr;
}

Executor::Jump Executor::repeat(const ir::Op& op) {
  while (true) {
    spend(op);
    const int64_t started = steps_;
    const int64_t memory_changes = memory_.changes();
    const int64_t outer = std::exchange(oldest_changed_, std::numeric_limits<int64_t>::max());
    const Jump jump = execute(op.regions[0]);
    const bool made_progress = oldest_changed_ < started || memory_.changes() != memory_changes;
    oldest_changed_ = std::min(oldest_changed_, outer);
    if (!goes_on(jump, op)) return jump;
    if (!made_progress) {
      run_.report(op, {.message = "this loop never ends: a whole trip changed no variable and no memory",
                       .fix = run_.grid.empty() ? "" : "a program must not wait for one that has not started"});
    }
  }
}

void Executor::spend(const ir::Op& op) {
  steps_ += op.results.empty() ? 1 : ir::lane_count(kernel_.shape(op.result()));
  const int64_t budget = run_.options.step_budget;
  if (budget > 0 && steps_ > budget) {
    run_.report(op, {.message = fmt::format("the run was stopped here, after its budget of {} steps", budget)});
  }
}

// What the language leaves open about control flow.

/// A program that acquires is taken to be synchronising: whichever way it goes, the kernel's results are the same.
bool Executor::steers_in_doubt(const ir::Op& op) const {
  return !has_acquired_ && std::any_of(op.operands.begin(), op.operands.end(),
                                       [&](ir::ValueId operand) { return at(operand).error(0) > 0; });
}

/// Correct code might have run the region a different number of times.
void Executor::spoil_effects(const ir::Region& region) {
  bool may_return = false;
  kernel_.walk(region, [&](ir::OpId, const ir::Op& op) {
    if (op.kind == OpKind::Store || op.kind == OpKind::Atomic) memory_.spoil(op.attrs.param);
    if (op.kind == OpKind::Assign) at(op.operands[0]).errors.assign(at(op.operands[0]).size(), unspecified);
    if (op.kind == OpKind::Break || op.kind == OpKind::Continue) {
      for (Frame& frame : frames_) frame.in_doubt = frame.in_doubt || targets(&op, *frame.op);
    }
    may_return = may_return || op.kind == OpKind::Return;
  });
  if (may_return && &region != &kernel_.body) spoil_effects(kernel_.body);
}

// The other ops.

Operands Executor::operands(const ir::Op& op) const {
  Operands blocks(op.operands.size());
  std::transform(op.operands.begin(), op.operands.end(), blocks.begin(), [&](ir::ValueId value) { return &at(value); });
  return blocks;
}

void Executor::step(const ir::Op& op) {
  switch (op.op_class()) {
    case OpClass::Leaf: at(op.result()) = leaf(op); return;
    case OpClass::Elementwise: at(op.result()) = compute(op); return;
    case OpClass::Shape: at(op.result()) = shape_op(op, kernel_.type(op.result()), operands(op)); return;
    case OpClass::Collective: return collective(op);
    default: break;
  }
  if (op.is_access()) return access(op);
  switch (op.kind) {
    case OpKind::Var: return declare(op);
    case OpKind::Read: at(op.result()) = at(op.operands[0]); return;
    case OpKind::Assign: return assign(op);
    case OpKind::Print: return print(op);
    case OpKind::Assert: return check_assert(op);
    default: TILE_BUG("the interpreter met `{}`, which only passes make", ir::info(op.kind).name);
  }
}

Block Executor::leaf(const ir::Op& op) const {
  const ir::Type& type = kernel_.type(op.result());
  switch (op.kind) {
    case OpKind::Const: return Block(Scalar{type.dtype, op.attrs.bits});
    case OpKind::Arg: return Block(run_.arguments[op.attrs.param].scalar().cast(type.dtype));
    case OpKind::Dim: return index_scalar(run_.arguments.dim(op.attrs.param));
    case OpKind::Given: return Block(Scalar::from_int(DType::Bool, run_.arguments[op.attrs.param].given() ? 1 : 0));
    case OpKind::ProgramId: return index_scalar(position_[op.attrs.axis]);
    case OpKind::Programs: return index_scalar(run_.grid[op.attrs.axis]);
    case OpKind::Arange: return tile_of(type, index_scalar(0), index_scalar(type.shape[0]));
    case OpKind::Tile: return tile_of(type, at(op.operands[0]), at(op.operands[1]));
    default: TILE_BUG("the interpreter met `{}`, which only passes make", ir::info(op.kind).name);
  }
}

Block Executor::compute(const ir::Op& op) {
  const ir::Type& type = kernel_.type(op.result());
  const Stretched inputs(operands(op), type.shape);
  Block result = elementwise(op.kind, type, inputs, freedom(op));
  if (is_integer(type.dtype) && (op.kind == OpKind::Div || op.kind == OpKind::Mod || op.kind == OpKind::CeilDiv)) {
    check_divisor(op, inputs[1], result);
  }
  if (op.kind == OpKind::Within && result.present[0] != 0) {
    TILE_CHECK(inputs[1].index(0) <= result.index(0) && result.index(0) < inputs[2].index(0), "{} is not within {}..{}",
               result.index(0), inputs[1].index(0), inputs[2].index(0));
  }
  return result;
}

/// An addition may join the `dot` that feeds it. Arithmetic may be regrouped in a combining region, on a `var`, and
/// under a lock, which programs take in any order.
Freedom Executor::freedom(const ir::Op& op) const {
  Freedom freedom{run_.options.bound_errors, kernel_.precise};
  const DType dtype = kernel_.dtype(op.result());
  if (!freedom.bound_errors || !is_float(dtype)) return freedom;
  bool regroups = combiners_ > 0 || has_acquired_;
  for (const ir::ValueId operand : op.operands) {
    const ir::Op& source = kernel_.def(operand);
    regroups = regroups || source.kind == OpKind::Read;
    if (source.kind == OpKind::Dot && op.kind != OpKind::Mul) {
      const ir::Type& left = kernel_.type(source.operands[0]);
      freedom.accumulation = Accumulation::of_dot(left.dtype, dtype, left.shape.back());
    }
  }
  if (regroups && !freedom.accumulation) freedom.accumulation = {Rounding::of(dtype), 1};
  return freedom;
}

void Executor::collective(const ir::Op& op) {
  const ir::Type& type = kernel_.type(op.result());
  if (op.kind == OpKind::Dot) {
    TILE_CHECK(op.operands.size() == 2, "the interpreter met a `dot` with an accumulator, which only passes make");
    at(op.result()) = dot(op, type, operands(op), run_.options.bound_errors);
  } else if (op.kind == OpKind::Histogram) {
    at(op.result()) = histogram(type, at(op.operands[0]));
  } else {
    std::vector<Block> results;
    results.reserve(op.results.size());
    for (const ir::ValueId result : op.results) results.emplace_back(kernel_.type(result));
    const auto run_region = [&](std::vector<Block> parts) { return combine(op.regions[0], std::move(parts)); };
    fold(op, operands(op), results, run_region, run_.options.bound_errors);
    for (size_t part = 0; part < results.size(); ++part) at(op.results[part]) = std::move(results[part]);
  }
}

std::vector<Block> Executor::combine(const ir::Region& region, std::vector<Block> parts) {
  for (size_t part = 0; part < parts.size(); ++part) at(region.params[part]) = std::move(parts[part]);
  ++combiners_;
  execute(region);
  --combiners_;
  parts.clear();
  for (const ir::ValueId value : kernel_[region.ops.back()].operands) parts.push_back(at(value));
  return parts;
}

void Executor::access(const ir::Op& op) {
  const Stretched inputs(operands(op), op.results.empty() ? kernel_.operand_shape(op) : kernel_.shape(op.result()));
  const Access access(run_, op, inputs);
  if (op.kind == OpKind::Store) return memory_.store(access);
  const ir::Type& type = kernel_.type(op.result());
  at(op.result()) = op.kind == OpKind::Load ? memory_.load(access, type) : memory_.atomic(access, type);
  has_acquired_ =
      has_acquired_ || op.attrs.order == ir::MemoryOrder::Acquire || op.attrs.order == ir::MemoryOrder::AcqRel;
}

void Executor::declare(const ir::Op& op) {
  at(op.result()) = at(op.operands[0]);
  made_at_[op.result()] = steps_;
}

void Executor::assign(const ir::Op& op) {
  Block& cell = at(op.operands[0]);
  const Stretched inputs({&at(op.operands[1])}, cell.type.shape);
  const Block& value = inputs[0];
  const Block& initial = at(kernel_.def(op.operands[0]).operands[0]);
  bool changed = false;
  size_t first_kept = cell.size();
  for (size_t lane = 0; lane < cell.size(); ++lane) {
    if (cell.present[lane] == 0) continue;
    if (value.present[lane] != 0) {
      changed = changed || cell.bits[lane] != value.bits[lane];
      cell.copy_lane(lane, value, lane);
    } else {
      first_kept = std::min(first_kept, lane);
    }
    // The initialiser fixed the cell's presence, so any doubt about that stays.
    if (value.error(lane) == unspecified || initial.error(lane) == unspecified) cell.set_error(lane, unspecified);
  }
  if (changed) oldest_changed_ = std::min(oldest_changed_, made_at_[op.operands[0]]);
  if (first_kept < cell.size()) check_stale(op, first_kept);
}

void Executor::check_stale(const ir::Op& op, size_t lane) {
  const ir::ValueId cell = op.operands[0];
  const std::string& name = kernel_[cell].name;
  if (name.empty() || !run_.is_first(Finding::StaleLane, op)) return;
  const auto reads_cell = [&](const ir::Op& source) {
    return source.kind == OpKind::Read && source.operands[0] == cell;
  };
  if (run_.dependence.comes_from(op.operands[1], reads_cell)) return;
  run_.report(op, {.message = fmt::format("`{}` keeps a stale value{}, where the right side is absent", name,
                                          describe_lane(kernel_.shape(cell), lane)),
                   .fix = fmt::format("use a `let`; or write `value ?? {}` to keep the old value on purpose", name)});
}

void Executor::check_divisor(const ir::Op& op, const Block& divisor, const Block& result) {
  for (size_t lane = 0; lane < result.size(); ++lane) {
    if (result.present[lane] == 0 || divisor.bits[lane] != 0) continue;
    if (run_.is_first(Finding::DivisionByZero, op)) {
      run_.report(op, {.severity = Severity::Warning, .message = "integer division by zero, which gives 0"});
    }
    return;
  }
}

void Executor::check_assert(const ir::Op& op) {
  const Block& condition = at(op.operands[0]);
  for (size_t lane = 0; lane < condition.size(); ++lane) {
    if (condition.present[lane] == 0 || condition.bits[lane] != 0) continue;
    run_.report(op, {.message = fmt::format("assertion failed{}{}{}", describe_lane(condition.type.shape, lane),
                                            op.attrs.text.empty() ? "" : ": ", op.attrs.text)});
  }
}

void Executor::print(const ir::Op& op) const {
  if (!run_.options.print) return;
  std::string line = run_.grid.empty() ? "" : run_.describe_program(run_.program) + ": ";
  line += op.attrs.text;
  if (!op.operands.empty()) line += (op.attrs.text.empty() ? "" : " ") + at(op.operands[0]).to_string();
  run_.options.print(line + "\n");
}

}  // namespace tile::interp
