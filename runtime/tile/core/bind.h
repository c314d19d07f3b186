// Matches arguments to a signature, which gives the dimensions their values, and evaluates expressions over them.
#pragma once

#include <string>
#include <vector>

#include "tile/core/arguments.h"
#include "tile/core/signature.h"
#include "tile/core/small_array.h"
#include "tile/core/status.h"

namespace tile {

/// The value of an Expr.
struct Number {
  bool is_float = false;
  int64_t integer = 0;
  double real = 0;

  static Number of(Scalar scalar);
  double to_double() const { return is_float ? real : static_cast<double>(integer); }
  bool is_true() const { return is_float ? real != 0 : integer != 0; }
  Scalar to_scalar(DType dtype) const;  ///< Converts as `as` does.
};

/// Arguments, and the dimensions that they give. It refers to the signature and the arguments, and owns neither.
class BoundArguments {
 public:
  /// Takes each dimension from the first extent where it stands alone; one that only a tensor that was left out would
  /// give is 0. There must be an argument for each parameter. Checks nothing: `check` does.
  BoundArguments(const Signature& signature, Arguments arguments);

  /// Whether the kinds, types, ranks and extents are the signature's. If not, and `why` is not null, says why.
  bool matches(Status* why = nullptr) const;

  /// Everything that a kernel relies on: `matches`, strides, addresses, overlap, and the signature's requirements.
  Status check() const;

  /// As `check`, for arguments that are known to match.
  Status check_matched() const;

  const Signature& signature() const { return signature_; }
  Arguments arguments() const { return arguments_; }
  const Argument& operator[](size_t param) const { return arguments_[param]; }
  int64_t dim(size_t index) const { return dims_[index]; }
  void set_dim(size_t index, int64_t value) { dims_[index] = value; }
  int multiprocessors() const { return multiprocessors_; }
  void set_multiprocessors(int count) { multiprocessors_ = count; }

  Number value(const Expr& expr) const;
  int64_t integer(const Expr& expr) const;
  bool holds(const Expr& condition) const;

  /// The first requirement that does not hold, or null.
  const Requirement* first_unmet(const std::vector<Requirement>& requirements) const;

  /// The error for a requirement that does not hold. It quotes it, with the values that it mentions.
  Status unmet(const Requirement& requirement) const;

 private:
  const Signature& signature_;
  Arguments arguments_;
  SmallArray<int64_t, 16> dims_;
  int multiprocessors_ = 1;
};

/// The dimension that `extent` is, if it is nothing else; otherwise -1.
inline int lone_dim(const Expr& extent) {
  const bool lone = extent.nodes().size() == 1 && extent.nodes()[0].op == ExprOp::Dim;
  return lone ? static_cast<int>(extent.nodes()[0].value) : -1;
}

int operand_count(ExprOp op);

}  // namespace tile
