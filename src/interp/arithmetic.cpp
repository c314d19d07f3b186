// What each arithmetic op does to one lane.
#include "interp/arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/check.h"

namespace tile::interp {
namespace {

using ir::OpKind;
using WholeBits = unsigned __int128;

/// For types of at most 32 bits, whose products a double holds exactly. The sum is rounded to odd, which makes rounding
/// it again to the narrow type the same as rounding once.
double narrow_fma(const Reals& x) {
  const double product = x[0] * x[1];
  const double sum = product + x[2];
  const double from_addend = sum - product;
  const double lost = (product - (sum - from_addend)) + (x[2] - from_addend);
  const bool is_odd = (std::bit_cast<uint64_t>(sum) & 1) != 0;
  return !std::isfinite(sum) || lost == 0 || is_odd ? sum : std::nextafter(sum, lost * unspecified);
}

double wide_fma(const Reals& x) { return std::fma(x[0], x[1], x[2]); }

double floor_mod(const Reals& x) {
  const double rest = std::fmod(x[0], x[1]);
  if (rest == 0) return std::copysign(0.0, x[1]);
  return (rest < 0) == (x[1] < 0) ? rest : rest + x[1];
}

Whole floor_div(Whole a, Whole b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Unsigned, since a product of two u64 values overflows a `Whole`.
WholeBits product(Whole a, Whole b) { return static_cast<WholeBits>(a) * static_cast<WholeBits>(b); }

Whole unwrapped(OpKind kind, int width, uint64_t mask, Whole a, Whole b) {
  const bool shifts_out = b < 0 || b >= width;
  switch (kind) {
    case OpKind::Neg: return -a;
    case OpKind::Abs: return a < 0 ? -a : a;
    case OpKind::Add: return a + b;
    case OpKind::Sub: return a - b;
    case OpKind::Mul: return static_cast<Whole>(product(a, b));
    case OpKind::MulHi: return static_cast<Whole>(product(a, b) >> width);
    case OpKind::Div: return floor_div(a, b);
    case OpKind::CeilDiv: return -floor_div(-a, b);
    case OpKind::Mod: return b == 0 ? 0 : a - floor_div(a, b) * b;
    case OpKind::Minimum: return std::min(a, b);
    case OpKind::Maximum: return std::max(a, b);
    case OpKind::Popcount: return std::popcount(static_cast<uint64_t>(a) & mask);
    case OpKind::NextPow2: return a < 2 ? 1 : Whole{1} << std::bit_width(static_cast<uint64_t>(a - 1));
    case OpKind::Shl: return shifts_out ? 0 : a << static_cast<int>(b);
    case OpKind::Shr: return a >> (shifts_out ? width : static_cast<int>(b));
    case OpKind::And: return a & b;
    case OpKind::Or: return a | b;
    case OpKind::Xor: return a ^ b;
    case OpKind::Not: return ~a;
    case OpKind::Eq: return a == b ? 1 : 0;
    case OpKind::Ne: return a != b ? 1 : 0;
    case OpKind::Lt: return a < b ? 1 : 0;
    case OpKind::Le: return a <= b ? 1 : 0;
    default: TILE_BUG("`{}` takes no integers", ir::info(kind).name);
  }
}

}  // namespace

RealFunction real_function(OpKind kind, DType dtype) {
  switch (kind) {
    case OpKind::Cast: return [](const Reals& x) { return x[0]; };
    case OpKind::Neg: return [](const Reals& x) { return -x[0]; };
    case OpKind::Abs: return [](const Reals& x) { return std::abs(x[0]); };
    case OpKind::Add: return [](const Reals& x) { return x[0] + x[1]; };
    case OpKind::Sub: return [](const Reals& x) { return x[0] - x[1]; };
    case OpKind::Mul: return [](const Reals& x) { return x[0] * x[1]; };
    case OpKind::Div: return [](const Reals& x) { return x[0] / x[1]; };
    case OpKind::Mod: return floor_mod;
    case OpKind::Minimum: return [](const Reals& x) { return std::isnan(x[0]) || x[0] < x[1] ? x[0] : x[1]; };
    case OpKind::Maximum: return [](const Reals& x) { return std::isnan(x[0]) || x[0] > x[1] ? x[0] : x[1]; };
    case OpKind::Fma: return dtype == DType::F64 ? wide_fma : narrow_fma;
    case OpKind::Floor: return [](const Reals& x) { return std::floor(x[0]); };
    case OpKind::Ceil: return [](const Reals& x) { return std::ceil(x[0]); };
    case OpKind::Round: return [](const Reals& x) { return std::nearbyint(x[0]); };
    case OpKind::Trunc: return [](const Reals& x) { return std::trunc(x[0]); };
    case OpKind::Sqrt: return [](const Reals& x) { return std::sqrt(x[0]); };
    case OpKind::Rsqrt: return [](const Reals& x) { return 1 / std::sqrt(x[0]); };
    case OpKind::Exp: return [](const Reals& x) { return std::exp(x[0]); };
    case OpKind::Exp2: return [](const Reals& x) { return std::exp2(x[0]); };
    case OpKind::Expm1: return [](const Reals& x) { return std::expm1(x[0]); };
    case OpKind::Log: return [](const Reals& x) { return std::log(x[0]); };
    case OpKind::Log2: return [](const Reals& x) { return std::log2(x[0]); };
    case OpKind::Log1p: return [](const Reals& x) { return std::log1p(x[0]); };
    case OpKind::Pow: return [](const Reals& x) { return std::pow(x[0], x[1]); };
    case OpKind::Sin: return [](const Reals& x) { return std::sin(x[0]); };
    case OpKind::Cos: return [](const Reals& x) { return std::cos(x[0]); };
    case OpKind::Tanh: return [](const Reals& x) { return std::tanh(x[0]); };
    case OpKind::Erf: return [](const Reals& x) { return std::erf(x[0]); };
    case OpKind::Eq: return [](const Reals& x) { return x[0] == x[1] ? 1.0 : 0.0; };
    case OpKind::Ne: return [](const Reals& x) { return x[0] != x[1] ? 1.0 : 0.0; };
    case OpKind::Lt: return [](const Reals& x) { return x[0] < x[1] ? 1.0 : 0.0; };
    case OpKind::Le: return [](const Reals& x) { return x[0] <= x[1] ? 1.0 : 0.0; };
    default: TILE_BUG("`{}` takes no floats", ir::info(kind).name);
  }
}

uint64_t whole_result(OpKind kind, DType dtype, Whole a, Whole b) {
  const int width = dtype == DType::Bool ? 1 : bit_width(dtype);
  const uint64_t mask = ~uint64_t{0} >> (64 - width);
  return static_cast<uint64_t>(unwrapped(kind, width, mask, a, b)) & mask;
}

Scalar apply(OpKind kind, Scalar a, Scalar b) {
  if (is_float(a.dtype)) {
    return Scalar::from_double(a.dtype, real_function(kind, a.dtype)({a.to_double(), b.to_double()}));
  }
  const auto whole = [](Scalar x) { return is_signed(x.dtype) ? Whole{x.to_int()} : Whole{x.bits}; };
  return {a.dtype, whole_result(kind, a.dtype, whole(a), whole(b))};
}

}  // namespace tile::interp
