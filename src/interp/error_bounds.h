// Bounds how far correct generated code may be from the interpreter, given such bounds on an op's operands.
//
// An op that IEEE defines is exact on exact operands, and so is a sum of small whole numbers in any order. Otherwise
// each rounding costs one unit in the last place: half for the interpreter's and half for the other code's, or all of
// it for a tensor core's truncation.
#pragma once

#include <optional>

#include "interp/arithmetic.h"

namespace tile::interp {

/// What rounding to a float type can do.
struct Rounding {
  double epsilon;   ///< The spacing of the numbers just above 1.
  double smallest;  ///< The spacing of the subnormals.
  double largest;   ///< Anything larger may overflow. Infinity if the type saturates.

  static Rounding of(DType dtype);

  /// Whether whole numbers whose magnitudes add up to `mass` have one sum in every order.
  bool adds_exactly(double mass) const { return mass * epsilon <= 0.5; }

  /// The error of `value` once it is rounded, given its error so far.
  double settle(double value, double error) const;
};

bool is_whole(double value);

/// |a - b|; 0 for two NaNs or equal infinities, and `unspecified` if only one is a NaN.
double distance(double a, double b);

/// The terms of a float sum whose order is open.
class SumBound {
 public:
  void add(double term, double error);
  double error(double sum, const Rounding& rounding) const;

 private:
  double inherited_ = 0;
  double mass_ = 0;
  int64_t terms_ = 0;
  bool all_whole_ = true;
};

/// How a running total is rounded, and how many times that is charged.
struct Accumulation : Rounding {
  double count;

  static Accumulation of_dot(DType operand, DType result, int64_t depth);
};

/// What the compiler may do with one elementwise op.
struct Freedom {
  bool bound_errors = false;  ///< If not, nothing has an error, and the rest does not matter.
  bool precise = false;       ///< `@precise`.
  /// If the op may become part of a longer sum or product, how that rounds. It may be a `dot`'s.
  std::optional<Accumulation> accumulation;
};

/// The error of an op on floats.
class RealBound {
 public:
  RealBound(ir::OpKind kind, DType operand, DType result, const Freedom& freedom);

  /// Whether exact operands give an exact result.
  bool keeps_exactness() const { return !approximate_ && !accumulation_; }

  /// Needs: no error is `unspecified`.
  double operator()(const Reals& x, Reals errors, double result) const;

 private:
  double spread(const Reals& x, const Reals& errors, double result) const;
  double corner_spread(const Reals& x, const Reals& errors, double result) const;
  double approximation(const Reals& x, double result) const;
  double reordering(const Reals& x, double result) const;

  ir::OpKind kind_;
  RealFunction function_;
  DType result_;
  Rounding rounding_;
  bool fast_;
  bool approximate_;
  std::optional<Accumulation> accumulation_;
};

/// The error of an op on integers or bools. Needs: no error is `unspecified`, and some is not 0.
double whole_bound(ir::OpKind kind, Scalar first, const Reals& errors, Scalar result);

}  // namespace tile::interp
