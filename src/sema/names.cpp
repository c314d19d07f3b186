// Resolves a name: local, then the file's own, then imported, then predefined.
#include <algorithm>

#include "sema/builtins.h"
#include "sema/convert.h"
#include "sema/evaluator.h"
#include "sema/hints.h"

namespace tile::sema {
namespace {

using Kind = Definition::Kind;

/// 80 for `sm_80`.
std::optional<int> architecture_number(std::string_view name) {
  if (!name.starts_with("sm_") || name.size() < 5 || name.size() > 6) return std::nullopt;
  if (name.find_first_not_of("0123456789", 3) != std::string_view::npos) return std::nullopt;
  return std::stoi(std::string(name.substr(3)));
}

}  // namespace

Value Evaluator::use(const Value& bound) {
  if (bound.is<Poison>()) throw Failure{};
  return bound.is<Variable>() ? read_variable(e_, bound.get<Variable>()) : bound;
}

void Evaluator::bind(const ast::Identifier& name, Value value) {
  show_probe(name.range, value);
  scope_.bind(name.text, std::move(value));
}

void Evaluator::show_probe(SourceRange range, const Value& bound) {
  if (probe_ != nullptr && probe_->wants(range)) probe_->record(e_, range, use(bound), !is_combining_);
}

Value Evaluator::look_up(std::string_view name) {
  if (const Value* local = scope_.find(name)) return use(*local);
  if (const Definition* definition = module_->find(e_, name, {Kind::Constant, Kind::Function})) {
    return definition->function != nullptr ? Function{definition} : use(constant_value(*definition));
  }
  if (std::optional<Value> value = predefined(name)) return *value;
  reject_name(name);
}

std::optional<Value> Evaluator::predefined(std::string_view name) const {
  if (const auto dtype = parse_dtype(name)) return *dtype;
  if (const Builtin* builtin = find_builtin(name)) return Function{.builtin = builtin};
  if (name == "arch") return Constant::of_integer(sm_);
  if (const auto number = architecture_number(name)) return Constant::of_integer(*number);
  if (std::count(std::begin(symbol_names), std::end(symbol_names), name) != 0) return Symbol{name};
  return std::nullopt;
}

bool Evaluator::names_a_value(std::string_view name) {
  return scope_.find(name) != nullptr || module_->find(e_, name, {Kind::Constant}) != nullptr;
}

Function Evaluator::evaluate_callee(const ast::Expr& callee) {
  if (const auto* name = callee.as<ast::Name>()) {
    const Scoped at(e_.at, callee.range);
    if (const Value* local = scope_.find(name->text, Scope::Role::Function)) return use(*local).get<Function>();
    if (const Definition* definition = module_->find(e_, name->text, {Kind::Function})) return {definition};
    if (const Builtin* builtin = find_builtin(name->text)) return {.builtin = builtin};
    if (parse_dtype(name->text)) e_.fail(Diag::TypeCalled, name->text);
  }
  return evaluate_as(callee, expect<Function>, "a function");
}

DType Evaluator::evaluate_type(const ast::Expr& expr) {
  if (const auto* name = expr.as<ast::Name>()) {
    if (const Value* local = scope_.find(name->text, Scope::Role::Type)) return use(*local).get<DType>();
    if (const auto dtype = parse_dtype(name->text)) return *dtype;
  }
  return evaluate_as(expr, expect<DType>, "a type");
}

const Value& Evaluator::constant_value(const Definition& definition) {
  if (definition.value) return *definition.value;
  if (definition.is_being_evaluated) e_.fail(Diag::ConstantCycle, definition.name());
  const ast::Constant& constant = *definition.constant;
  const Scoped evaluating(definition.is_being_evaluated, true);
  const Scoped module(module_, definition.module);
  const Scoped at(e_.at, constant.value->range);
  const Scope::Mark names = scope_.mark();
  scope_.hide_all();
  Value value = Poison{};
  attempt([&] { value = checked_constant(evaluate(*constant.value), constant.element_type.get()); });
  scope_.restore(names);
  return definition.value.emplace(std::move(value));
}

void Evaluator::reject_name(std::string_view name) {
  if (module_->find(e_, name, {Kind::Launchable}) != nullptr) e_.fail(Diag::KernelAsValue, name);
  std::vector<std::string> known = scope_.visible_names();
  for (const Kind kind : {Kind::Constant, Kind::Function, Kind::Launchable}) {
    if (kind == Kind::Launchable && !hook_) continue;
    const std::vector<std::string> names = module_->visible_names(kind);
    known.insert(known.end(), names.begin(), names.end());
  }
  for (const Builtin& builtin : all_builtins()) known.emplace_back(builtin.name);
  for (const DTypeInfo& row : all_dtypes) known.emplace_back(row.name);
  known.insert(known.end(), std::begin(symbol_names), std::end(symbol_names));
  const std::string hint = hint_for_name(name, known);
  e_.fail(Diag::UnknownName, name, hint.empty() ? unknown_name_hint : hint);
}

void Evaluator::reject_package(const ast::Member& member) {
  const ast::Expr* base = member.base.get();
  while (const auto* inner = base->as<ast::Member>()) base = inner->base.get();
  const auto* package = base->as<ast::Name>();
  if (package == nullptr || names_a_value(package->text)) return;
  const std::string hint = hint_for_package(package->text, member.name.text);
  if (!hint.empty()) e_.fail_at(base->range, Diag::UnknownName, package->text, hint);
}

}  // namespace tile::sema
