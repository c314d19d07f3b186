// The local names that are in scope, with shadowing. Every operation takes constant time.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sema/value.h"

namespace tile::sema {

class Scope {
 public:
  /// What a name is looked up as. A value hides neither a function in a call nor a type after `as`.
  enum class Role : uint8_t { Value, Function, Type };

  struct Mark {
    size_t bindings = 0;
    size_t hidden = 0;
  };

  /// `name` must outlive the scope.
  void bind(std::string_view name, Value value);
  Value* find(std::string_view name, Role role = Role::Value);

  /// Nearest first, and no more than a suggestion needs.
  std::vector<std::string> visible_names() const;

  Mark mark() const { return {bindings_.size(), hidden_}; }

  /// Hides every name, as the body of a function needs, until `restore`.
  void hide_all() { hidden_ = bindings_.size(); }

  /// Forgets what was bound or hidden since the mark.
  void restore(Mark mark);

 private:
  using Innermost = std::array<size_t, 3>;  ///< For each role, one more than a binding's position, or 0.

  struct Binding {
    std::string_view name;
    Value value;
    Innermost shadowed;
  };

  std::deque<Binding> bindings_;
  std::unordered_map<std::string_view, Innermost> innermost_;
  size_t hidden_ = 0;
};

}  // namespace tile::sema
