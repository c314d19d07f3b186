// Matches a call's arguments to the callee's parameters.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sema/reporter.h"
#include "sema/value.h"

namespace tile::sema {

struct Argument {
  std::string_view name;  ///< Empty if it is positional.
  Value value;
  SourceRange range;
};

struct Parameter {
  std::string_view name;
  bool is_optional = false;
  bool is_named_only = false;  ///< These come last.
};

/// Gives the argument of each parameter, or null for an optional one that has none.
std::vector<const Argument*> match_arguments(Reporter& reporter, std::string_view callee,
                                             std::span<const Parameter> parameters,
                                             std::span<const Argument> arguments);

}  // namespace tile::sema
