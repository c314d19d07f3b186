// Bounds how far correct generated code may be from the interpreter.
#include "interp/error_bounds.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "tile/core/float_formats.h"

namespace tile::interp {
namespace {

using ir::OpKind;

Rounding rounding_of(const FloatFormat& format) {
  return {std::ldexp(1.0, -format.mantissa_bits), format.to_double(1),
          format.saturates ? unspecified : format.to_double(format.largest())};
}

bool is_transcendental(OpKind kind) { return kind >= OpKind::Rsqrt && kind <= OpKind::Erf; }

bool may_reorder(OpKind kind) {
  return kind == OpKind::Add || kind == OpKind::Sub || kind == OpKind::Mul || kind == OpKind::Fma;
}

/// The error of an approximate function: `ulps` units in the last place, plus `absolute`.
struct Accuracy {
  double ulps = 4;
  double absolute = 0;
};

/// Rounds up the limits that tile/device/math.h states for its fast forms.
Accuracy fast_accuracy(OpKind kind, double x) {
  switch (kind) {
    case OpKind::Div: return {6};
    case OpKind::Exp: return {4 + std::abs(x)};
    case OpKind::Log:
    case OpKind::Log2:
    case OpKind::Tanh:
    case OpKind::Erf: return {40};
    case OpKind::Sin:
    case OpKind::Cos: return {4, 1e-6};
    default: return {};
  }
}

}  // namespace

Rounding Rounding::of(DType dtype) {
  switch (dtype) {
    case DType::F8E4M3: return rounding_of(f8e4m3_format);
    case DType::F8E5M2: return rounding_of(f8e5m2_format);
    case DType::F16: return rounding_of(f16_format);
    case DType::BF16: return rounding_of(bf16_format);
    case DType::F32: return {FLT_EPSILON, FLT_TRUE_MIN, FLT_MAX};
    default: return {DBL_EPSILON, DBL_TRUE_MIN, DBL_MAX};
  }
}

double Rounding::settle(double value, double error) const {
  if (!(error < unspecified)) return unspecified;
  if (error == 0 || !std::isfinite(value)) return 0;
  const double magnitude = std::abs(value);
  error += epsilon * (magnitude + error) + smallest;
  if (magnitude + error <= largest) return error;
  return magnitude - error > largest ? 0 : unspecified;
}

bool is_whole(double value) {
  return !(std::abs(value) < 0x1p52) || value == static_cast<double>(static_cast<int64_t>(value));
}

double distance(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b) ? 0 : unspecified;
  return a == b ? 0 : std::abs(a - b);
}

void SumBound::add(double term, double error) {
  inherited_ += error;
  mass_ += std::isfinite(term) ? std::abs(term) + error : 0;
  all_whole_ = all_whole_ && is_whole(term);
  terms_ += term != 0 || error != 0 ? 1 : 0;
}

double SumBound::error(double sum, const Rounding& rounding) const {
  if (terms_ <= 1 || (inherited_ == 0 && all_whole_ && rounding.adds_exactly(mass_))) return inherited_;
  if (mass_ > rounding.largest) return unspecified;  // Some order may overflow.
  return rounding.settle(sum, inherited_ + static_cast<double>(terms_ - 1) * rounding.epsilon * mass_);
}

Accumulation Accumulation::of_dot(DType operand, DType result, int64_t depth) {
  Accumulation rounding{Rounding::of(result), static_cast<double>(depth)};
  if (is_storage(operand)) rounding.epsilon = 0x1p-13;
  // With so few bits the worst case would admit almost any result, so these are charged as a random walk.
  if (rounding.epsilon > FLT_EPSILON) rounding.count = std::sqrt(rounding.count);
  return rounding;
}

RealBound::RealBound(OpKind kind, DType operand, DType result, const Freedom& freedom)
    : kind_(kind),
      function_(real_function(kind, operand)),
      result_(result),
      rounding_(Rounding::of(result)),
      fast_(!freedom.precise && operand == DType::F32 &&
            (kind == OpKind::Div || kind == OpKind::Sqrt || is_transcendental(kind))),
      approximate_(fast_ || is_transcendental(kind)),
      accumulation_(may_reorder(kind) ? freedom.accumulation : std::nullopt) {}

double RealBound::operator()(const Reals& x, Reals errors, double result) const {
  for (size_t k = 0; fast_ && k < x.size(); ++k) {
    if (std::abs(x[k]) < FLT_MIN) errors[k] += std::abs(x[k]);  // A subnormal operand may be flushed.
  }
  double error = errors == Reals{} ? 0 : spread(x, errors, result);
  if (!is_float(result_)) return error;
  if (std::isfinite(result)) error += approximate_ ? approximation(x, result) : reordering(x, result);
  return rounding_.settle(result, error);
}

/// How far the operands' errors can move the result.
double RealBound::spread(const Reals& x, const Reals& errors, double result) const {
  const auto may_be_zero = [&](size_t k) { return errors[k] > 0 && std::abs(x[k]) <= errors[k]; };
  if (kind_ == OpKind::Eq || kind_ == OpKind::Ne) return std::abs(x[0] - x[1]) <= errors[0] + errors[1] ? 1 : 0;
  if (kind_ == OpKind::Cast && result_ == DType::Bool) return may_be_zero(0) ? 1 : 0;
  if (kind_ == OpKind::Sin || kind_ == OpKind::Cos) return errors[0];
  const bool has_pole =
      (kind_ == OpKind::Div && may_be_zero(1)) || (kind_ == OpKind::Pow && may_be_zero(0) && x[1] < 0);
  if (has_pole || kind_ == OpKind::Mod) return unspecified;
  if (kind_ == OpKind::Add || kind_ == OpKind::Sub) return errors[0] + errors[1];
  return corner_spread(x, errors, result);
}

/// For a function that is furthest from `result` where each operand is at one of its limits.
double RealBound::corner_spread(const Reals& x, const Reals& errors, double result) const {
  const auto converted = [&](double y) { return is_float(result_) ? y : Scalar::from_double(result_, y).to_double(); };
  const unsigned moving = (errors[0] > 0 ? 1U : 0U) | (errors[1] > 0 ? 2U : 0U) | (errors[2] > 0 ? 4U : 0U);
  double furthest = 0;
  for (unsigned raised = 0; raised <= moving; ++raised) {
    if ((raised & ~moving) != 0) continue;
    Reals corner = x;
    for (size_t k = 0; k < x.size(); ++k) corner[k] += (raised >> k & 1) != 0 ? errors[k] : -errors[k];
    furthest = std::max(furthest, distance(converted(function_(corner)), converted(result)));
  }
  return furthest;
}

double RealBound::approximation(const Reals& x, double result) const {
  if (!std::isfinite(x[0]) || !std::isfinite(x[1]) || (x[0] == 0 && result == 0)) return 0;
  const Accuracy accuracy = fast_ ? fast_accuracy(kind_, x[0]) : Accuracy{};
  const double flushed = fast_ && std::abs(result) < FLT_MIN ? FLT_MIN : 0;
  return (result == 0 ? 0 : accuracy.ulps * rounding_.epsilon * std::abs(result)) + accuracy.absolute + flushed;
}

double RealBound::reordering(const Reals& x, double result) const {
  if (!accumulation_) return 0;
  const double mass = kind_ == OpKind::Mul   ? std::abs(result)
                      : kind_ == OpKind::Fma ? std::abs(x[0] * x[1]) + std::abs(x[2])
                                             : std::abs(x[0]) + std::abs(x[1]);
  if (accumulation_->adds_exactly(mass) && std::all_of(x.begin(), x.end(), is_whole)) return 0;
  return accumulation_->count * accumulation_->epsilon * mass;
}

double whole_bound(OpKind kind, Scalar first, const Reals& errors, Scalar result) {
  if (result.dtype == DType::Bool) return 1;
  if (kind == OpKind::Minimum || kind == OpKind::Maximum) return std::max(errors[0], errors[1]);
  if (kind != OpKind::Cast) return unspecified;
  if (is_float(result.dtype)) return Rounding::of(result.dtype).settle(first.to_double(), errors[0]);
  for (const double side : {-errors[0], errors[0]}) {
    const Scalar limit = Scalar::from_double(first.dtype, first.to_double() + side);
    if (limit.cast(result.dtype).to_double() != limit.to_double()) return unspecified;  // It may wrap.
  }
  return errors[0];
}

}  // namespace tile::interp
