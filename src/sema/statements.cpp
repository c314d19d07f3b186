// Runs blocks of statements, declarations and assignments.
#include <algorithm>

#include "sema/convert.h"
#include "sema/evaluator.h"
#include "sema/memory.h"
#include "sema/presence.h"
#include "support/overloaded.h"

namespace tile::sema {
namespace {

const std::vector<Value>& unpack(Emitter& e, const Value& value, size_t count) {
  if (!value.is<Tuple>() || value.get<Tuple>().items().size() != count) e.fail(Diag::TupleSize, count, value);
  return value.get<Tuple>().items();
}

bool is_known_when_compiling(const Value& value) {
  if (const auto* tuple = value.as<Tuple>()) {
    return std::all_of(tuple->items().begin(), tuple->items().end(), is_known_when_compiling);
  }
  return value.is<Constant>() || value.is<Text>() || !source_text(value).empty();
}

}  // namespace

Evaluator::Flow Evaluator::run_block(std::span<const ast::Stmt> statements) {
  const Scoped depth = descend();
  const Scope::Mark names = scope_.mark();
  Flow flow;
  for (size_t i = 0; i < statements.size() && !flow.ends; ++i) {
    if (!attempt([&] { flow = run_statement(statements[i]); })) recover_from(statements[i]);
  }
  scope_.restore(names);
  return flow;
}

Evaluator::Flow Evaluator::run_statement(const ast::Stmt& statement) {
  const Scoped at(e_.at, statement.range);
  const Scoped outermost(e_.statement, e_.calls.empty() ? statement.range : e_.statement);
  if (hook_ && e_.calls.empty() && hook_(statement)) return {};
  Flow flow;
  std::visit(Overloaded{
                 [&](const ast::Let& let) { run_let(let); },
                 [&](const ast::Assign& assign) { run_assign(assign); },
                 [&](const ast::Evaluate& node) { run_expression(*node.value); },
                 [&](const ast::If& node) { flow = run_if(node); },
                 [&](const ast::While& node) { flow = run_while(node); },
                 [&](const ast::For& node) { flow = node.is_const ? run_unrolled(node) : run_for(node); },
                 [&](const ast::Return& node) { flow = run_return(node); },
                 [&](const ast::Break&) { flow = run_jump(ir::OpKind::Break); },
                 [&](const ast::Continue&) { flow = run_jump(ir::OpKind::Continue); },
                 [&](const ast::Grid&) { e_.fail(Diag::GridNotFirst); },
                 [&](const ast::Temp&) { e_.fail(Diag::TempOutsidePipeline); },
             },
             statement.node);
  return flow;
}

/// Lets checking go on after a statement with an error, without reporting its consequences.
void Evaluator::recover_from(const ast::Stmt& statement) {
  if (const auto* let = statement.as<ast::Let>()) {
    for (const ast::Identifier& name : let->names) scope_.bind(name.text, Poison{});
  } else if (const auto* grid = statement.as<ast::Grid>()) {
    for (const ast::LoopAxis& axis : grid->axes) scope_.bind(axis.variable.text, Poison{});
  } else if (const auto* temp = statement.as<ast::Temp>()) {
    scope_.bind(temp->name.text, Poison{});
  } else if (!e_.calls.empty() && statement.as<ast::Assign>() == nullptr) {
    throw Failure{};  // It may have been meant to keep this call from reaching the rest of the function.
  }
}

void Evaluator::run_let(const ast::Let& let) {
  const Value value = evaluate(*let.value);
  const Scoped at(e_.at, let.value->range);
  if (!let.unpacks) return declare(let, let.names.front(), value);
  const std::vector<Value>& parts = unpack(e_, value, let.names.size());
  for (size_t i = 0; i < parts.size(); ++i) declare(let, let.names[i], parts[i]);
}

void Evaluator::declare(const ast::Let& let, const ast::Identifier& name, Value value) {
  if (let.kind == ast::Let::Kind::Const) return bind(name, checked_constant(value, let.element_type.get()));
  if (value.is<Nothing>()) e_.fail(Diag::Expected, "a value", value);
  value = let.element_type ? widen(e_, value, evaluate_type(*let.element_type)) : with_type(e_, value);
  if (let.kind == ast::Let::Kind::Var) {
    value = declare_variable(e_, name.text, value, tiles_.count());
  } else if (const Value lanes = lanes_of(value); lanes.is<Block>()) {
    e_.name(lanes.get<Block>(), name.text);
  }
  bind(name, std::move(value));
}

Value Evaluator::checked_constant(Value value, const ast::Expr* element_type) {
  if (!is_known_when_compiling(value)) e_.fail(Diag::NotConstant, value);
  return element_type != nullptr ? widen(e_, value, evaluate_type(*element_type)) : std::move(value);
}

void Evaluator::run_assign(const ast::Assign& assign) {
  const auto* targets = assign.target->as<ast::Tuple>();
  if (targets != nullptr && !assign.op) {
    const Value value = evaluate(*assign.value);
    const std::vector<Value>& parts = unpack(e_, value, targets->items.size());
    for (size_t i = 0; i < parts.size(); ++i) assign_to(*targets->items[i], [&](const auto&) { return parts[i]; });
    return;
  }
  assign_to(*assign.target, [&](const auto& old_value) {
    return assign.op ? apply_operator(*assign.op, {old_value()}, *assign.value, e_.at) : evaluate(*assign.value);
  });
}

/// `compute` gives the new value. Its argument reads the old one, so that the target's indices are evaluated once.
void Evaluator::assign_to(const ast::Expr& target, const std::function<Value(const std::function<Value()>&)>& compute) {
  if (const auto* name = target.as<ast::Name>()) {
    Value* bound = scope_.find(name->text);
    if (auto* variable = bound != nullptr ? std::get_if<Variable>(&bound->held) : nullptr) {
      show_probe(target.range, *variable);
      return assign_variable(e_, name->text, *variable, compute([&] { return read_variable(e_, *variable); }));
    }
  }
  const Value value = evaluate_place(target);
  if (const auto* place = value.as<Place>()) return store(e_, *place, compute([&] { return Value(load(e_, *place)); }));
  e_.at = target.range;
  if (const auto* tensor = value.as<Tensor>()) e_.fail(Diag::TensorAsValue, tensor->name);
  e_.fail(target.as<ast::Name>() != nullptr ? Diag::AssignsToLet : Diag::NotAssignable, e_.text(target.range));
}

void Evaluator::run_expression(const ast::Expr& expr) {
  const size_t ops_before = e_.kernel.ops.size();
  if (evaluate(expr).is<Nothing>()) return;
  const auto has_effect = [](const ir::Op& op) { return op.op_class() == ir::OpClass::Write; };
  if (std::none_of(e_.kernel.ops.begin() + static_cast<ptrdiff_t>(ops_before), e_.kernel.ops.end(), has_effect)) {
    e_.report(Diag::UnusedValue);
  }
}

}  // namespace tile::sema
