// The evaluator's entry points, its limits, and its recovery from errors.
#include "sema/evaluator.h"

#include "sema/language_limits.h"

namespace tile::sema {

Evaluator::Evaluator(const Context& context, const Module& module)
    : e_(context.sources, context.diagnostics), module_(&module), sm_(context.sm), probe_(context.probe) {}

void Evaluator::run_kernel(const ast::Block& body) {
  exits_.push_back({.kind = Exit::Kind::Kernel});
  std::span<const ast::Stmt> statements = body.statements;
  if (!statements.empty() && statements.front().as<ast::Grid>() != nullptr) {
    const ast::Stmt& first = statements.front();
    e_.at = e_.statement = first.range;
    if (!attempt([&] { run_grid(*first.as<ast::Grid>()); })) recover_from(first);
    statements = statements.subspan(1);
  }
  has_grid_ = true;
  e_.fuses = !e_.kernel.precise;  // Only now, since a launch computes the grid's bounds too, and does not fuse.
  run_block(statements);
}

void Evaluator::run_pipeline(const ast::Block& body, StatementHook hook) {
  exits_.push_back({.kind = Exit::Kind::Kernel});
  hook_ = std::move(hook);
  run_block(body.statements);
}

std::vector<Evaluator::Condition> Evaluator::conditions() const {
  std::vector<Condition> result;
  for (const Exit& exit : exits_) {
    if (exit.kind == Exit::Kind::Branch) result.push_back(exit.condition);
  }
  return result;
}

void Evaluator::stop_if_failed() const {
  if (has_failed()) throw Failure{};
}

Evaluator::Checkpoint Evaluator::checkpoint() const {
  return {scope_.mark(), exits_.size(), e_.calls.size(), e_.builder.depth()};
}

void Evaluator::roll_back(const Checkpoint& to) {
  scope_.restore(to.names);
  exits_.resize(to.exits);
  e_.calls.resize(to.calls);
  while (e_.builder.depth() > to.regions) e_.builder.close();
  if (++failures_ > max_failures) throw Abort{};
}

Scoped<int> Evaluator::descend() {
  if (++steps_ > max_steps) {
    e_.report(Diag::TooManyOperations, max_operations);
    throw Abort{};
  }
  if (depth_ == max_depth) {
    e_.report(Diag::TooDeep, max_depth);
    throw Abort{};
  }
  return {depth_, depth_ + 1};
}

}  // namespace tile::sema
