// Expressions over a launch's arguments: extents, requirements, guards and grid sizes.
#pragma once

#include <cstdint>
#include <vector>

#include "tile/core/dtype.h"

namespace tile {

// clang-format off
enum class ExprOp : uint8_t {
  // Leaves.
  Int,      ///< `value`.
  Float,    ///< The double whose bits are `value`.
  Dim,      ///< Dimension number `value` of the signature.
  Scalar,   ///< The scalar argument of parameter number `value`.
  Stride,   ///< Parameter `value`'s stride along `axis`, in elements; 0 where the extent is at most 1.
  Address,  ///< Parameter `value`'s base address in bytes; 0 if it was left out.
  Given,    ///< Whether optional parameter `value` was passed.
  Multiprocessors,  ///< How many the device has. Only a grid, a temp's extent or a kernel's argument may name it.
  // One operand. `Convert` gives what `as` would, for the DType in `value`.
  Neg, Not, BitNot, Abs, NextPow2, Convert,
  // Two operands, with the language's meaning: integers wrap, `Div` and `Mod` round down, and dividing by 0 gives 0.
  Add, Sub, Mul, Div, Mod, CeilDiv, Min, Max, Shl, Shr, BitAnd, BitOr, BitXor, Eq, Ne, Lt, Le, Gt, Ge, And, Or,
  // Three operands.
  Where,
};
// clang-format on

/// A formula in postfix order. Its values are 64-bit integers (truth is 0 or 1), or doubles where an operand is one.
class Expr {
 public:
  struct Node {
    ExprOp op = ExprOp::Int;
    int axis = 0;
    int64_t value = 0;
    friend bool operator==(const Node& a, const Node& b) {
      return a.op == b.op && a.axis == b.axis && a.value == b.value;
    }
  };

  Expr(int64_t value = 0) : nodes_{{ExprOp::Int, 0, value}} {}  // NOLINT(google-explicit-constructor)

  static Expr leaf(ExprOp op, int64_t value, int axis = 0) {
    Expr result;
    result.nodes_[0] = {op, axis, value};
    return result;
  }

  static Expr apply(ExprOp op, const std::vector<Expr>& operands, int64_t value = 0) {
    Expr result;
    result.nodes_.clear();
    for (const Expr& operand : operands) {
      result.nodes_.insert(result.nodes_.end(), operand.nodes_.begin(), operand.nodes_.end());
    }
    result.nodes_.push_back({op, 0, value});
    return result;
  }

  const std::vector<Node>& nodes() const { return nodes_; }

  friend bool same(const Expr& a, const Expr& b) { return a.nodes_ == b.nodes_; }

 private:
  std::vector<Node> nodes_;
};

}  // namespace tile
