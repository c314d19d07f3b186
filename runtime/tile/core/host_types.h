// The C++ type of each element type, for host code.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "tile/core/dtype.h"
#include "tile/core/scalar.h"

// CUDA's own types are only named here, so that pointers to them are taken without a CUDA header.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace tile {

/// A float that C++ lacks. It rounds to nearest even, and has no arithmetic of its own: it computes as `float`.
template <DType Type, class Bits>
struct NarrowFloat {
  Bits bits = 0;

  NarrowFloat() = default;
  NarrowFloat(double value) : bits(static_cast<Bits>(Scalar::from_double(Type, value).bits)) {}
  operator float() const { return static_cast<float>(Scalar{Type, bits}.to_double()); }
};

/// A byte that holds two 4-bit values, the first in its low half.
template <DType Type>
struct NibblePair {
  uint8_t bits = 0;
};

using f16 = NarrowFloat<DType::F16, uint16_t>;
using bf16 = NarrowFloat<DType::BF16, uint16_t>;
using f8e4m3 = NarrowFloat<DType::F8E4M3, uint8_t>;
using f8e5m2 = NarrowFloat<DType::F8E5M2, uint8_t>;
using i4 = NibblePair<DType::I4>;
using u4 = NibblePair<DType::U4>;

/// The element type that a `T` holds, if it is one.
template <class T>
constexpr std::optional<DType> find_dtype() {
  using Plain = std::remove_cv_t<T>;
  if constexpr (std::is_integral_v<Plain> && !std::is_same_v<Plain, bool>) {
    for (const DTypeInfo& row : all_dtypes) {
      const Family family = std::is_signed_v<Plain> ? Family::Signed : Family::Unsigned;
      if (row.family == family && row.bits == 8 * static_cast<int>(sizeof(Plain))) return row.dtype;
    }
  }
  if (std::is_same_v<Plain, bool>) return DType::Bool;
  if (std::is_same_v<Plain, float>) return DType::F32;
  if (std::is_same_v<Plain, double>) return DType::F64;
  if (std::is_same_v<Plain, f16> || std::is_same_v<Plain, ::__half>) return DType::F16;
  if (std::is_same_v<Plain, bf16> || std::is_same_v<Plain, ::__nv_bfloat16>) return DType::BF16;
  if (std::is_same_v<Plain, f8e4m3> || std::is_same_v<Plain, ::__nv_fp8_e4m3>) return DType::F8E4M3;
  if (std::is_same_v<Plain, f8e5m2> || std::is_same_v<Plain, ::__nv_fp8_e5m2>) return DType::F8E5M2;
  if (std::is_same_v<Plain, i4>) return DType::I4;
  if (std::is_same_v<Plain, u4>) return DType::U4;
  return std::nullopt;
}

template <class T>
inline constexpr DType dtype_of = find_dtype<T>().value();

/// Whether a `From*` may be passed where a `To*` is taken: the same element type, and no `const` lost.
template <class From, class To>
inline constexpr bool is_passable = find_dtype<From>() == dtype_of<To> &&
                                    (std::is_const_v<To> || !std::is_const_v<From>);

}  // namespace tile
