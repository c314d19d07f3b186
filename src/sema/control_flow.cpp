// Runs `if`, the loops and the grid, and the jumps out of them.
#include "sema/builtins.h"
#include "sema/convert.h"
#include "sema/evaluator.h"
#include "sema/language_limits.h"

namespace tile::sema {
namespace {

using ir::OpKind;

Value to_condition(Emitter& e, const Value& value) {
  Value condition = widen(e, value, DType::Bool);
  if (!shape_of(condition).empty()) e.fail(Diag::BlockCondition, value);
  return condition;
}

}  // namespace

void Evaluator::open_exit(Exit::Kind kind) {
  exits_.push_back({.kind = kind, .label = kind == Exit::Kind::Branch ? 0 : ++labels_});
  if (kind != Exit::Kind::Loop) e_.builder.open();  // A loop's region may have a parameter.
}

Evaluator::Exit Evaluator::close_exit() {
  Exit exit = std::move(exits_.back());
  exits_.pop_back();
  exit.region = e_.builder.close();
  return exit;
}

/// Appends the ops of an exit that was just closed, in a `scope` if a jump needs one. Gives the flow that follows.
Evaluator::Flow Evaluator::settle(Exit exit, Flow flow) {
  if (exit.taken) {
    e_.append(OpKind::Scope, {}, {.label = exit.label}, {std::move(exit.region)});
    return {};
  }
  for (const ir::OpId op : exit.region.ops) e_.builder.keep(op);
  return flow.skips_to == exits_.size() ? Flow{} : flow;
}

/// Whether control reaches this point whenever it enters that exit.
bool Evaluator::is_certain(size_t target) const {
  for (size_t i = target; i < exits_.size(); ++i) {
    if (exits_[i].taken || exits_[i].kind == Exit::Kind::Loop || exits_[i].kind == Exit::Kind::Branch) return false;
  }
  return true;
}

Evaluator::Flow Evaluator::jump(size_t target, OpKind kind) {
  if (is_certain(target)) return {.ends = true, .skips_to = target};
  exits_[target].taken |= kind != OpKind::Continue;
  e_.append(kind, {}, {.label = exits_[target].label});
  return {.ends = true};
}

Evaluator::Flow Evaluator::run_jump(OpKind kind) {
  for (size_t i = exits_.size(); i-- > 0 && exits_[i].kind != Exit::Kind::Function;) {
    if (exits_[i].kind == Exit::Kind::Loop) return jump(i, kind);
    if (exits_[i].kind == Exit::Kind::UnrolledTrip) return jump(kind == OpKind::Continue ? i : i - 1, OpKind::Break);
  }
  e_.fail(Diag::JumpOutsideLoop, ir::info(kind).name);
}

Evaluator::Flow Evaluator::run_if(const ast::If& statement) {
  const Value condition = evaluate_as(*statement.condition, to_condition);
  const auto statements = [&](bool holds) -> std::span<const ast::Stmt> {
    if (holds) return statement.then_block.statements;
    return statement.else_block ? statement.else_block->statements : std::span<const ast::Stmt>();
  };
  if (condition.is<Constant>()) return run_block(statements(constant_bool(e_, condition)));

  std::vector<ir::Region> regions;
  bool ends = true;
  for (const bool holds : {true, false}) {
    open_exit(Exit::Kind::Branch);
    exits_.back().condition = {condition.get<Block>(), holds};
    ends &= run_block(statements(holds)).ends;
    regions.push_back(close_exit().region);
  }
  e_.append(OpKind::If, {condition.get<Block>().id}, {}, std::move(regions));
  return {ends};
}

Evaluator::Flow Evaluator::run_while(const ast::While& statement) {
  open_exit(Exit::Kind::Loop);
  e_.builder.open();
  const Value condition = evaluate_as(*statement.condition, to_condition);
  if (!condition.is<Constant>() || !constant_bool(e_, condition)) {
    const Block goes_on = to_block(e_, condition);
    e_.builder.open();
    jump(exits_.size() - 1, OpKind::Break);
    e_.append(OpKind::If, {goes_on.id}, {}, {ir::Region{}, e_.builder.close()});  // An absent condition leaves too.
  }
  run_block(statement.body.statements);
  Exit exit = close_exit();
  e_.append(OpKind::Loop, {}, {.label = exit.label}, {std::move(exit.region)});
  return {.ends = !exit.taken};
}

Evaluator::Flow Evaluator::run_for(const ast::For& statement) {
  const Range range = evaluate_range(*statement.axis.range);
  std::vector<ir::ValueId> bounds = loop_bounds(e_, range);
  const Scope::Mark names = scope_.mark();
  open_exit(Exit::Kind::Loop);
  const Block position = loop_position(e_, range, e_.builder.open({{DType::I64, {}}}).front());
  bind(statement.axis.variable, tiles_.variable(range, position, statement.axis.variable.text));
  run_block(statement.body.statements);
  Exit exit = close_exit();
  e_.append(OpKind::For, std::move(bounds), {.label = exit.label}, {std::move(exit.region)});
  scope_.restore(names);
  return {};
}

Evaluator::Flow Evaluator::run_unrolled(const ast::For& statement) {
  const auto* range = statement.axis.range->as<ast::Range>();
  if (range == nullptr) e_.fail_at(statement.axis.range->range, Diag::NotARange, "`lo..hi`");
  const Int128 lo = evaluate_as(*range->lo, constant_integer);
  const Int128 hi = evaluate_as(*range->hi, constant_integer);
  const Int128 step = range->step ? evaluate_as(*range->step, constant_integer) : 1;
  if (step == 0) e_.fail_at(range->step->range, Diag::ZeroStep);
  if ((hi - lo) / step > Int128{max_operations}) e_.fail(Diag::TooManyOperations, max_operations);

  const int failures_before = failures_;
  const Scope::Mark names = scope_.mark();
  open_exit(Exit::Kind::Unrolled);
  Flow flow;
  for (Int128 i = lo; (step > 0 ? i < hi : i > hi) && !flow.ends && failures_ == failures_before; i += step) {
    open_exit(Exit::Kind::UnrolledTrip);
    bind(statement.axis.variable, Constant::of_integer(i));
    flow = run_block(statement.body.statements);
    scope_.restore(names);
    flow = settle(close_exit(), flow);
  }
  return settle(close_exit(), flow);
}

void Evaluator::run_grid(const ast::Grid& grid) {
  for (const ast::LoopAxis& axis : grid.axes) {
    const Scoped at(e_.at, axis.range->range);
    const Range range = evaluate_range(*axis.range);
    bind(axis.variable, tiles_.variable(range, grid_position(e_, range), axis.variable.text));
  }
}

Range Evaluator::evaluate_range(const ast::Expr& expr) {
  const Scoped at(e_.at, expr.range);
  if (const auto* range = expr.as<ast::Range>()) {
    const Value lo = evaluate(*range->lo);
    const Value hi = evaluate(*range->hi);
    return counted_range(e_, lo, hi, range->step ? evaluate(*range->step) : Constant::of_integer(1));
  }
  const auto* call = expr.as<ast::Call>();
  const Builtin* builtin = call != nullptr ? evaluate_callee(*call->callee).builtin : nullptr;
  if (builtin == nullptr || builtin->handler != builtin::tiles) e_.fail(Diag::NotARange, "`lo..hi` or `tiles(hi, B)`");
  const std::vector<Argument> arguments = evaluate_arguments(call->arguments);
  BuiltinCall tiles(*this, *builtin, arguments);
  return tiled_range(tiles);
}

}  // namespace tile::sema
