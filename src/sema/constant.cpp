#include "sema/constant.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/check.h"

namespace tile::sema {
namespace {

using ir::OpKind;
__extension__ using Unsigned128 = unsigned __int128;

/// Untyped integers stay below 2^exact_bits, so that no sum of two overflows.
constexpr int exact_bits = 125;

bool is_too_large(double magnitude) { return std::abs(magnitude) >= std::ldexp(1.0, exact_bits); }

Int128 floor_divide(Int128 a, Int128 b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Int128 wrapping_multiply(Int128 a, Int128 b) {
  return static_cast<Int128>(static_cast<Unsigned128>(a) * static_cast<Unsigned128>(b));
}

Int128 next_power_of_two(Int128 value) {
  Int128 power = 1;
  while (power < value) power *= 2;
  return power;
}

/// The result before it wraps to `width` bits.
Int128 fold_integers(OpKind kind, Int128 a, Int128 b, int width) {
  const bool shifts_out = b < 0 || b >= width;
  switch (kind) {
    case OpKind::Neg: return -a;
    case OpKind::Abs: return a < 0 ? -a : a;
    case OpKind::Add: return a + b;
    case OpKind::Sub: return a - b;
    case OpKind::Mul: return wrapping_multiply(a, b);
    case OpKind::Div: return floor_divide(a, b);
    case OpKind::Mod: return b == 0 ? 0 : a - floor_divide(a, b) * b;
    case OpKind::CeilDiv: return -floor_divide(-a, b);
    case OpKind::Minimum: return a < b ? a : b;
    case OpKind::Maximum: return a < b ? b : a;
    case OpKind::MulHi: return wrapping_multiply(a, b) >> std::min(width, 64);
    case OpKind::Popcount: return std::popcount(static_cast<uint64_t>(a) << (64 - std::min(width, 64)));
    case OpKind::NextPow2: return next_power_of_two(a);
    case OpKind::Shl: return shifts_out ? 0 : wrapping_multiply(a, Int128{1} << b);
    case OpKind::Shr: return a >> (shifts_out ? 127 : b);
    case OpKind::And: return a & b;
    case OpKind::Or: return a | b;
    case OpKind::Xor: return a ^ b;
    case OpKind::Not: return ~a;
    default: TILE_BUG("`{}` of integer constants", ir::info(kind).name);
  }
}

std::optional<Constant> fold_untyped_integers(OpKind kind, Int128 a, Int128 b) {
  // A product is measured before it is made, since it could wrap.
  const auto left = static_cast<double>(a);
  if (kind == OpKind::Mul && is_too_large(left * static_cast<double>(b))) return std::nullopt;
  if (kind == OpKind::Shl && b > 0 &&
      is_too_large(std::ldexp(left, b < exact_bits ? static_cast<int>(b) : exact_bits))) {
    return std::nullopt;
  }
  const Int128 result = fold_integers(kind, a, b, exact_bits);
  if (is_too_large(static_cast<double>(result))) return std::nullopt;
  return Constant::of_integer(result);
}

double floor_modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

double fold_reals(OpKind kind, double a, double b) {
  switch (kind) {
    case OpKind::Neg: return -a;
    case OpKind::Abs: return std::abs(a);
    case OpKind::Add: return a + b;
    case OpKind::Sub: return a - b;
    case OpKind::Mul: return a * b;
    case OpKind::Div: return a / b;
    case OpKind::Mod: return floor_modulo(a, b);
    case OpKind::Minimum: return std::isnan(b) ? b : std::min(a, b);
    case OpKind::Maximum: return std::isnan(b) ? b : std::max(a, b);
    case OpKind::Floor: return std::floor(a);
    case OpKind::Ceil: return std::ceil(a);
    case OpKind::Round: return std::nearbyint(a);
    case OpKind::Trunc: return std::trunc(a);
    case OpKind::Sqrt: return std::sqrt(a);
    case OpKind::Rsqrt: return 1 / std::sqrt(a);
    case OpKind::Exp: return std::exp(a);
    case OpKind::Exp2: return std::exp2(a);
    case OpKind::Expm1: return std::expm1(a);
    case OpKind::Log: return std::log(a);
    case OpKind::Log2: return std::log2(a);
    case OpKind::Log1p: return std::log1p(a);
    case OpKind::Pow: return std::pow(a, b);
    case OpKind::Sin: return std::sin(a);
    case OpKind::Cos: return std::cos(a);
    case OpKind::Tanh: return std::tanh(a);
    case OpKind::Erf: return std::erf(a);
    default: TILE_BUG("`{}` of float constants", ir::info(kind).name);
  }
}

double fold_fma(double a, double b, double c, std::optional<DType> dtype) {
  if (dtype != DType::F32) return std::fma(a, b, c);
  return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));  // To round only once.
}

template <class T>
std::optional<bool> compare(OpKind kind, T a, T b) {
  switch (kind) {
    case OpKind::Eq: return a == b;
    case OpKind::Ne: return a != b;
    case OpKind::Lt: return a < b;
    case OpKind::Le: return a <= b;
    default: return std::nullopt;
  }
}

}  // namespace

Constant Constant::of(Scalar scalar) {
  if (is_float(scalar.dtype)) return {.dtype = scalar.dtype, .is_real = true, .real = scalar.to_double()};
  return {.dtype = scalar.dtype, .integer = is_signed(scalar.dtype) ? Int128{scalar.to_int()} : Int128{scalar.bits}};
}

Scalar Constant::to_scalar(DType to) const {
  const bool wraps = tile::is_integer(to) && !is_real;
  if (wraps || (!is_real && integer == static_cast<uint64_t>(integer))) {
    return Scalar::from_unsigned(to, static_cast<uint64_t>(integer));
  }
  if (!is_real && integer == static_cast<int64_t>(integer)) return Scalar::from_int(to, static_cast<int64_t>(integer));
  return Scalar::from_double(to, to_double());
}

bool Constant::overflows(DType to) const {
  if (!is_float(to)) return cast(to).integer != integer;
  if (is_storage(to)) {  // These saturate, so the result alone does not tell.
    const double largest = Scalar::from_double(to, std::numeric_limits<double>::max()).to_double();
    return std::abs(to_double()) > largest && cast(to).real != to_double();
  }
  return std::isinf(cast(to).real) && !std::isinf(to_double());
}

bool Constant::vanishes(DType to) const { return to_double() != 0 && cast(to).to_double() == 0; }

std::string spell(const Constant& constant) {
  if (constant.dtype == DType::Bool) return constant.integer != 0 ? "true" : "false";
  if (constant.is_real) {
    const std::string text = constant.to_scalar(constant.dtype.value_or(DType::F64)).to_string();
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  std::string digits;
  Int128 rest = constant.integer < 0 ? -constant.integer : constant.integer;
  do {
    digits.insert(digits.begin(), static_cast<char>('0' + rest % 10));
    rest /= 10;
  } while (rest != 0);
  return constant.integer < 0 ? "-" + digits : digits;
}

std::optional<Constant> fold(OpKind kind, std::span<const Constant> operands) {
  const Constant& a = operands.front();
  const Constant& b = operands.size() > 1 ? operands[1] : a;
  const auto truth = a.is_real ? compare(kind, a.real, b.real) : compare(kind, a.integer, b.integer);
  if (truth) return Constant::of_bool(*truth);

  if (a.is_real) {
    const Constant result = Constant::of_real(kind == OpKind::Fma ? fold_fma(a.real, b.real, operands[2].real, a.dtype)
                                                                  : fold_reals(kind, a.real, b.real));
    return a.dtype ? result.cast(*a.dtype) : result;
  }
  if (!a.dtype) return fold_untyped_integers(kind, a.integer, b.integer);
  const Int128 result = fold_integers(kind, a.integer, b.integer, bit_width(*a.dtype));
  return a.dtype == DType::Bool ? Constant::of_bool((result & 1) != 0) : Constant::of_integer(result).cast(*a.dtype);
}

}  // namespace tile::sema
