// Compares integer expressions over a pipeline's arguments, such as its extents.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "tile/core/expr.h"

namespace tile::fuse {

/// Replaces each dimension, scalar and `given` with what `leaf` gives for it.
Expr substitute(const Expr& expr, const std::function<Expr(const Expr::Node&)>& leaf);

/// The last operation, and its operands.
inline ExprOp root_of(const Expr& expr) { return expr.nodes().back().op; }
std::vector<Expr> parts_of(const Expr& expr);

/// The value of an integer expression that mentions no argument.
std::optional<int64_t> constant_of(const Expr& expr);

/// A false answer means only that it found no proof.
class Algebra {
 public:
  /// Learns from the terms of a conjunction that read `N == ...` or `... % 32 == 0`, and ignores the others.
  void assume(const Expr& condition);

  /// Replaces each dimension that is known to equal something else.
  Expr with_known_dims(const Expr& expr) const;

  /// One spelling for expressions that are equal as polynomials: `2 * D - D` is `D`.
  Expr normal(const Expr& expr) const;

  bool equal(const Expr& a, const Expr& b) const { return same(normal(a), normal(b)); }
  bool at_most(const Expr& a, const Expr& b) const;

 private:
  class Polynomial;

  Polynomial expand(const Expr& expr) const;
  bool define(const Expr& dim, const Expr& value);

  std::map<int64_t, Expr> dims_;                   ///< No value mentions a key.
  std::vector<std::pair<Expr, int64_t>> factors_;  ///< Each expression is a multiple of its number.
};

}  // namespace tile::fuse
