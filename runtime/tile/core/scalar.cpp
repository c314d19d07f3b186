// One number of any element type, and the language's conversions between types.
#include "tile/core/scalar.h"

#include <charconv>
#include <cmath>
#include <iterator>

#include "tile/core/float_formats.h"

namespace tile {
namespace {

/// For any float type but f64.
const FloatFormat& format_of(DType dtype) {
  switch (dtype) {
    case DType::F8E4M3: return f8e4m3_format;
    case DType::F8E5M2: return f8e5m2_format;
    case DType::F16: return f16_format;
    case DType::BF16: return bf16_format;
    default: return f32_format;
  }
}

uint64_t all_ones(DType dtype) { return ~uint64_t{0} >> (64 - bit_width(dtype)); }

uint64_t saturate(DType dtype, double value) {
  if (std::isnan(value)) return 0;
  const uint64_t largest = all_ones(dtype) >> (is_signed(dtype) ? 1 : 0);
  const auto limit = static_cast<double>(largest);  // A 64-bit limit rounds up, to the first value that does not fit.
  if (value >= limit) return largest;
  if (is_unsigned(dtype)) return value <= 0 ? 0 : static_cast<uint64_t>(value);
  if (value <= -limit - 1) return largest + 1;
  return static_cast<uint64_t>(static_cast<int64_t>(value)) & all_ones(dtype);
}

template <class... Format>
std::string spell(double value, Format... format) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value, format...).ptr};
}

std::string spell_float(const Scalar& scalar) {
  const double value = scalar.to_double();
  if (std::isnan(value)) return "nan";
  if (std::abs(value) < 1e15 && value == std::trunc(value)) return spell(value, std::chars_format::fixed);
  if (scalar.dtype == DType::F64 || std::isinf(value)) return spell(value);
  for (int decimals = 0;; ++decimals) {
    const std::string text = spell(value, std::chars_format::scientific, decimals);
    double rounded = 0;
    std::from_chars(text.data(), text.data() + text.size(), rounded);
    if (Scalar::from_double(scalar.dtype, rounded) == scalar) return spell(rounded);
  }
}

}  // namespace

Scalar Scalar::from_int(DType dtype, int64_t value) {
  if (dtype == DType::F64) return from_double(dtype, static_cast<double>(value));
  if (is_float(dtype)) return {dtype, format_of(dtype).from_int(value)};
  return from_unsigned(dtype, static_cast<uint64_t>(value));
}

Scalar Scalar::from_unsigned(DType dtype, uint64_t value) {
  if (dtype == DType::Bool) return {dtype, static_cast<uint64_t>(value != 0)};
  if (dtype == DType::F64) return from_double(dtype, static_cast<double>(value));
  return {dtype, is_float(dtype) ? format_of(dtype).from_unsigned(value) : value & all_ones(dtype)};
}

Scalar Scalar::from_double(DType dtype, double value) {
  if (dtype == DType::Bool) return {dtype, static_cast<uint64_t>(value != 0)};
  if (dtype == DType::F64) return {dtype, same_bits<uint64_t>(value)};
  return {dtype, is_float(dtype) ? format_of(dtype).from_double(value) : saturate(dtype, value)};
}

Scalar Scalar::cast(DType to) const {
  if (to == dtype) return *this;
  if (is_float(dtype)) return from_double(to, to_double());
  return is_signed(dtype) ? from_int(to, to_int()) : from_unsigned(to, bits);
}

int64_t Scalar::to_int() const {
  if (is_float(dtype)) return static_cast<int64_t>(saturate(DType::I64, to_double()));
  const uint64_t sign = is_signed(dtype) ? uint64_t{1} << (bit_width(dtype) - 1) : 0;
  return static_cast<int64_t>((bits ^ sign) - sign);
}

double Scalar::to_double() const {
  if (dtype == DType::F64) return same_bits<double>(bits);
  if (is_float(dtype)) return format_of(dtype).to_double(static_cast<uint32_t>(bits));
  return is_signed(dtype) ? static_cast<double>(to_int()) : static_cast<double>(bits);
}

std::string Scalar::to_string() const {
  if (dtype == DType::Bool) return bits != 0 ? "true" : "false";
  if (is_float(dtype)) return spell_float(*this);
  return is_signed(dtype) ? std::to_string(to_int()) : std::to_string(bits);
}

}  // namespace tile
