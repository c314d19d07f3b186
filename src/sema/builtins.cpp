#include "sema/builtins.h"

#include <algorithm>
#include <unordered_map>

#include "sema/convert.h"
#include "sema/evaluator.h"
#include "support/check.h"

namespace tile::sema {
namespace {

std::vector<Parameter> parse_parameters(std::string_view words) {
  std::vector<Parameter> parameters;
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    const bool is_optional = word.back() == '?' || word.back() == '=';
    parameters.push_back({word.substr(0, word.size() - (is_optional ? 1 : 0)), is_optional, word.back() == '='});
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  return parameters;
}

}  // namespace

const std::vector<Builtin>& all_builtins() {
  static const std::vector<Builtin> table{
#define TILE_BUILTIN(name, parameters, handler, variant) \
  {name, parse_parameters(parameters), builtin::handler, static_cast<int>(variant)},
#include "sema/builtins.def"
  };
  return table;
}

const Builtin* find_builtin(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Builtin*> map;
    for (const Builtin& row : all_builtins()) map[row.name] = &row;
    return map;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

BuiltinCall::BuiltinCall(Evaluator& caller, const Builtin& builtin, std::span<const Argument> arguments)
    : evaluator(caller),
      e(caller.emitter()),
      builtin_(builtin),
      matched_(match_arguments(e, builtin.name, builtin.parameters, arguments)) {}

const Argument* BuiltinCall::find(std::string_view parameter) const {
  for (size_t i = 0; i < matched_.size(); ++i) {
    if (builtin_.parameters[i].name == parameter) return matched_[i];
  }
  return nullptr;
}

const Argument& BuiltinCall::argument(std::string_view parameter) const {
  const Argument* found = find(parameter);
  TILE_CHECK(found != nullptr, "`{}` has no argument `{}`", name(), parameter);
  return *found;
}

Value BuiltinCall::value_or(std::string_view parameter, const Value& fallback) const {
  return has(parameter) ? (*this)[parameter] : fallback;
}

std::vector<Value> BuiltinCall::values() const {
  std::vector<Value> result;
  result.reserve(matched_.size());
  for (const Argument* given : matched_) result.push_back(given->value);
  return result;
}

bool BuiltinCall::flag(std::string_view parameter) const { return has(parameter) && get(parameter, constant_bool); }

DType BuiltinCall::dtype(std::string_view parameter) const { return get(parameter, expect<DType>, "a type"); }

}  // namespace tile::sema
