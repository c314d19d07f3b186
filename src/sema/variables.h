// Cells: those of a `var`, and those that carry a function's result out of its control flow.
#pragma once

#include <string_view>
#include <vector>

#include "sema/emitter.h"

namespace tile::sema {

Variable declare_variable(Emitter& e, std::string_view name, const Value& initial, int tiles_before);
Value read_variable(Emitter& e, const Variable& variable);
void assign_variable(Emitter& e, std::string_view name, Variable& variable, const Value& value);

/// A `return` in an inlined function, which leaves by the `break` op `jump`.
struct ReturnSite {
  ir::OpId jump;
  Value value;
  SourceRange range;
};

/// Appends `body` as a `scope`, and gives the value of whichever `return` left it. If `keeps_presence` is false, no
/// lane can be absent.
Value merge_returns(Emitter& e, ir::Region body, int label, const std::vector<ReturnSite>& sites, bool keeps_presence);

}  // namespace tile::sema
