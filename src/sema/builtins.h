// The table of built-in functions, and what a handler gets when one is called.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sema/arguments.h"
#include "sema/emitter.h"

namespace tile::sema {

class BuiltinCall;
class Evaluator;

struct Builtin {
  std::string_view name;
  std::vector<Parameter> parameters;
  Value (*handler)(BuiltinCall&) = nullptr;
  int variant = 0;
};

const std::vector<Builtin>& all_builtins();
const Builtin* find_builtin(std::string_view name);

class BuiltinCall {
 public:
  /// Fails unless the arguments match the parameters. They must outlive the call.
  BuiltinCall(Evaluator& caller, const Builtin& builtin, std::span<const Argument> arguments);

  std::string_view name() const { return builtin_.name; }

  template <class Enum>
  Enum variant() const {
    return static_cast<Enum>(builtin_.variant);
  }

  bool has(std::string_view parameter) const { return find(parameter) != nullptr; }
  const Argument& argument(std::string_view parameter) const;
  const Value& operator[](std::string_view parameter) const { return argument(parameter).value; }
  Value value_or(std::string_view parameter, const Value& fallback) const;

  /// Every argument's value, in the order of the parameters, none of which is optional.
  std::vector<Value> values() const;

  /// Gives `convert(e, value, extra...)`, and has it report any error at the argument.
  template <class Convert, class... Extra>
  auto get(std::string_view parameter, Convert convert, const Extra&... extra) const {
    const Argument& given = argument(parameter);
    const Scoped at(e.at, given.range);
    return convert(e, given.value, extra...);
  }

  /// A constant bool that is false by default.
  bool flag(std::string_view parameter) const;
  DType dtype(std::string_view parameter) const;

  Evaluator& evaluator;
  Emitter& e;

 private:
  const Argument* find(std::string_view parameter) const;

  const Builtin& builtin_;
  std::vector<const Argument*> matched_;
};

namespace builtin {
#define TILE_BUILTIN(name, parameters, handler, variant) Value handler(BuiltinCall& call);
#include "sema/builtins.def"
}  // namespace builtin

}  // namespace tile::sema
