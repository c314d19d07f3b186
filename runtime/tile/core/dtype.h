// Names the element types, and says what kind of number each one is.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tile {

enum class DType : uint8_t {
#define TILE_DTYPE(id, spelling, bits, family) id,
#include "tile/core/dtypes.def"
};

enum class Family : uint8_t { Bool, Signed, Unsigned, Float };

struct DTypeInfo {
  DType dtype;
  std::string_view name;
  int bits;
  Family family;
};

inline constexpr DTypeInfo all_dtypes[] = {
#define TILE_DTYPE(id, spelling, bits, family) {DType::id, spelling, bits, Family::family},
#include "tile/core/dtypes.def"
};

constexpr const DTypeInfo& info(DType dtype) { return all_dtypes[static_cast<int>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return info(dtype).name; }
constexpr int bit_width(DType dtype) { return info(dtype).bits; }
constexpr bool is_float(DType dtype) { return info(dtype).family == Family::Float; }
constexpr bool is_half(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }
constexpr bool is_signed(DType dtype) { return info(dtype).family == Family::Signed; }
constexpr bool is_unsigned(DType dtype) { return info(dtype).family == Family::Unsigned; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }

/// A storage type is loaded, stored, cast and multiplied by `dot`, but has no arithmetic of its own.
constexpr bool is_storage(DType dtype) { return bit_width(dtype) == 4 || (is_float(dtype) && bit_width(dtype) == 8); }

constexpr std::optional<DType> parse_dtype(std::string_view name) {
  for (const DTypeInfo& row : all_dtypes) {
    if (row.name == name) return row.dtype;
  }
  return std::nullopt;
}

}  // namespace tile
