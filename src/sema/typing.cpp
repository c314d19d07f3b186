#include "sema/typing.h"

#include <algorithm>

#include "support/check.h"

namespace tile::sema {
namespace {

std::optional<DType> meet_integers(DType a, DType b) {
  if (is_signed(a) == is_signed(b)) return bit_width(a) > bit_width(b) ? a : b;
  const auto needed = [](DType dtype) { return bit_width(dtype) * (is_signed(dtype) ? 1 : 2); };
  const int bits = std::max(needed(a), needed(b));
  if (bits > 64) return std::nullopt;
  return integer_type(bits, true);
}

}  // namespace

std::optional<DType> meet(DType a, DType b) {
  if (a == b) return a;
  if (a == DType::Bool || b == DType::Bool || is_storage(a) || is_storage(b)) return std::nullopt;
  if (is_integer(a) && is_integer(b)) return meet_integers(a, b);
  return a == DType::F64 || b == DType::F64 ? DType::F64 : DType::F32;
}

bool widens(DType from, DType to) {
  if (!is_storage(from) || is_storage(to) || to == DType::Bool) return meet(from, to) == to;
  return is_float(to) || (is_integer(from) && meet_integers(from, to) == to);
}

DType sum_type(DType dtype) {
  if (is_float(dtype)) return is_half(dtype) ? DType::F32 : dtype;
  return bit_width(dtype) < 32 ? DType::I32 : dtype;
}

DType integer_type(int bits, bool is_signed) {
  for (const DTypeInfo& row : all_dtypes) {
    if (row.bits == bits && row.family == (is_signed ? Family::Signed : Family::Unsigned)) return row.dtype;
  }
  TILE_BUG("no integer type has {} bits", bits);
}

}  // namespace tile::sema
