// The rules for element types: where two meet, what widens, and what an operation computes in.
#pragma once

#include <optional>

#include "tile/core/dtype.h"

namespace tile::sema {

/// The narrowest type that holds both. There is none for bool or a storage type with another type, nor for u64 with a
/// signed type.
std::optional<DType> meet(DType a, DType b);

/// Whether `from` becomes `to` without `as`.
bool widens(DType from, DType to);

/// The type that `sum` and `cumsum` compute in and give.
DType sum_type(DType dtype);

/// The integer type of that many bits.
DType integer_type(int bits, bool is_signed);

}  // namespace tile::sema
