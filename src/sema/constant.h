// Numbers that are known when compiling, and their arithmetic.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ir/ir.h"
#include "tile/core/scalar.h"

namespace tile::sema {

__extension__ using Int128 = __int128;

/// An untyped integer is exact, and an untyped float is a double. A typed constant holds a value of its type.
struct Constant {
  std::optional<DType> dtype;
  bool is_real = false;
  Int128 integer = 0;  ///< A bool is 0 or 1.
  double real = 0;
  bool is_quotient = false;  ///< It came from an integer `/`, so only `as` may make it a float.

  static Constant of_integer(Int128 value) { return {.integer = value}; }
  static Constant of_real(double value) { return {.is_real = true, .real = value}; }
  static Constant of_bool(bool value) { return {.dtype = DType::Bool, .integer = value ? 1 : 0}; }
  static Constant of(Scalar scalar);

  bool is_integer() const { return !is_real && dtype != DType::Bool; }
  double to_double() const { return is_real ? real : static_cast<double>(integer); }

  /// Its own type, or the one that it takes when nothing else decides.
  DType natural_type() const { return dtype.value_or(is_real ? DType::F32 : DType::I64); }

  /// What `as` gives.
  Scalar to_scalar(DType to) const;
  Constant cast(DType to) const { return of(to_scalar(to)); }

  bool overflows(DType to) const;
  bool vanishes(DType to) const;
};

/// As it would be written in source.
std::string spell(const Constant& constant);

/// Applies an arithmetic, integer, math or comparison op of ops.def. The operands, but for a shift's count, have one
/// type or none. Gives nothing if an untyped integer grows too large to hold.
std::optional<Constant> fold(ir::OpKind kind, std::span<const Constant> operands);

}  // namespace tile::sema
