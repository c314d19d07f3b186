// Elementwise arithmetic, math and comparisons on numbers: their types, their folding, and when they fuse.
#pragma once

#include <optional>
#include <vector>

#include "sema/emitter.h"

namespace tile::sema {

/// Applies an arithmetic, integer, math or comparison op of ops.def, in the type that the language gives it. The result
/// is a constant if the operands are. `spelling` names the operation in a diagnostic.
Value arithmetic(Emitter& e, ir::OpKind kind, std::vector<Value> operands, std::string_view spelling = {});

/// An operand of `+` or `-`. With a `factor` it is a float product that has not been emitted, so that it can fuse.
struct Term {
  Value value;
  std::optional<Value> factor;
};

Term product_term(Emitter& e, const Value& a, const Value& b);

/// Emits the term's product, if it has one.
Value finish(Emitter& e, const Term& term);

/// `a + b` or `a - b` as one `fma`, or nothing if neither is a product in the type of the sum.
std::optional<Value> fuse(Emitter& e, const Term& a, const Term& b, bool subtracts);

}  // namespace tile::sema
