#include "sema/scope.h"

#include "sema/language_limits.h"

namespace tile::sema {

void Scope::bind(std::string_view name, Value value) {
  Innermost& innermost = innermost_[name];
  const Value& bound = bindings_.emplace_back(Binding{name, std::move(value), innermost}).value;
  const auto serve = [&](Role role) { innermost[static_cast<size_t>(role)] = bindings_.size(); };
  serve(Role::Value);
  if (bound.is<Function>() || bound.is<Poison>()) serve(Role::Function);
  if (bound.is<DType>() || bound.is<Poison>()) serve(Role::Type);
}

Value* Scope::find(std::string_view name, Role role) {
  const auto found = innermost_.find(name);
  const size_t position = found == innermost_.end() ? 0 : found->second[static_cast<size_t>(role)];
  return position > hidden_ ? &bindings_[position - 1].value : nullptr;
}

std::vector<std::string> Scope::visible_names() const {
  std::vector<std::string> names;
  for (size_t i = bindings_.size(); i-- > hidden_ && names.size() < max_suggestions;)
    names.emplace_back(bindings_[i].name);
  return names;
}

void Scope::restore(Mark mark) {
  for (; bindings_.size() > mark.bindings; bindings_.pop_back()) {
    innermost_[bindings_.back().name] = bindings_.back().shadowed;
  }
  hidden_ = mark.hidden;
}

}  // namespace tile::sema
