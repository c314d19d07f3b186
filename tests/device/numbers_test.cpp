// Casts agree with the interpreter's, which share no code with them, and arithmetic agrees with wider arithmetic.
#include <doctest/doctest.h>

#include <cmath>

#include "device/harness.h"
#include "tile/core/scalar.h"

namespace tile::testing {
namespace {

using dev::u64;

bool same(Scalar a, Scalar b) { return a == b || (std::isnan(a.to_double()) && std::isnan(b.to_double())); }

template <class To, class From>
void check_casts(DType to, DType from, const std::vector<u64>& patterns) {
  for (const u64 bits : patterns) {
    const auto value = dev::from_bits<From>(bits);
    const Scalar given = {from, dev::to_bits(value)};
    const Scalar actual = {to, dev::to_bits(dev::cast<To>(value))};
    if (same(actual, given.cast(to))) continue;
    FAIL(std::string(name_of(from)), " ", given.to_string(), " as ", std::string(name_of(to)), " gave ",
         actual.to_string());
  }
}

TEST_CASE("a cast between any two types rounds once") {
  const std::vector<u64> patterns = awkward_bits();
  for_each_type([&](auto from, DType from_dtype) {
    for_each_type(
        [&](auto to, DType to_dtype) { check_casts<decltype(to), decltype(from)>(to_dtype, from_dtype, patterns); });
  });
  CHECK(dev::cast<dev::bf16>(dev::i64{0x0101000000000001}).bits == 0x5b81);  // Through float it would be a tie.
}

template <class T>
void check_integers(T a, T b) {
  using Wide = __int128_t;
  constexpr int width = dev::bit_width<T>;
  const auto is = [](T actual, Wide expected) { return actual == static_cast<T>(expected); };
  const Wide x = a;  // NOLINT(bugprone-signed-char-misuse)
  const Wide y = b;  // NOLINT(bugprone-signed-char-misuse)
  const Wide rest = y == 0 ? 0 : (x % y + y) % y;
  const Wide quotient = y == 0 ? 0 : (x - rest) / y;
  const __uint128_t product = static_cast<__uint128_t>(x) * static_cast<__uint128_t>(y);
  Wide power = 1;
  while (power < x) power *= 2;
  const int count = static_cast<int>(dev::to_bits(b) % 80) - 8;
  const bool inside = count >= 0 && count < width;
  const bool right[] = {is(dev::add(a, b), x + y),
                        is(dev::sub(a, b), x - y),
                        is(dev::mul(a, b), product),
                        is(dev::mulhi(a, b), product >> width),
                        is(dev::neg(a), -x),
                        is(dev::abs(a), x < 0 ? -x : x),
                        is(dev::div(a, b), quotient),
                        is(dev::mod(a, b), rest),
                        is(dev::cdiv(a, b), quotient + (rest != 0)),
                        is(dev::minimum(a, b), std::min(x, y)),
                        is(dev::maximum(a, b), std::max(x, y)),
                        is(dev::next_pow2(a), power),
                        is(dev::popcount(a), __builtin_popcountll(static_cast<u64>(x) << (64 - width))),
                        is(dev::shl(a, count), inside ? x * (Wide{1} << count) : 0),
                        is(dev::shr(a, count), x >> (inside ? count : 100))};
  for (size_t i = 0; i < std::size(right); ++i) {
    if (!right[i]) FAIL("operation ", i, " of ", +a, " and ", +b, " in ", width, " bits");
  }
}

TEST_CASE("integer arithmetic wraps, and division rounds down") {
  const std::vector<u64> patterns = awkward_bits();
  for_each_type([&](auto zero, DType) {
    using T = decltype(zero);
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      for (size_t i = 0; i < patterns.size(); ++i) {
        for (const u64 other : {u64{0}, ~u64{0}, u64{7}, patterns[i * 37 % patterns.size()]}) {
          check_integers(static_cast<T>(patterns[i]), static_cast<T>(other));
        }
      }
    }
  });
  CHECK(dev::div(-7, 2) == -4);
  CHECK(dev::cdiv(-36, 5) == -7);
}

template <class T>
void check_half_arithmetic(DType dtype) {
  const std::vector<u64> patterns = awkward_bits();
  for (size_t i = 0; i < patterns.size(); ++i) {
    const auto a = dev::from_bits<T>(patterns[i]);
    const auto b = dev::from_bits<T>(patterns[i * 37 % patterns.size()]);
    const double x = Scalar{dtype, a.bits}.to_double();
    const double y = Scalar{dtype, b.bits}.to_double();
    const auto is = [&](T actual, double exact) {
      return same({dtype, actual.bits}, Scalar::from_double(dtype, exact));
    };
    INFO(x, " and ", y);
    REQUIRE((is(dev::add(a, b), x + y) && is(dev::sub(a, b), x - y) && is(dev::mul(a, b), x * y)));
    REQUIRE((is(dev::neg(a), -x) && is(dev::abs(a), std::abs(x))));
    if (x == y) continue;
    REQUIRE(is(dev::maximum(a, b), std::isunordered(x, y) ? NAN : std::max(x, y)));
    REQUIRE(is(dev::minimum(a, b), std::isunordered(x, y) ? NAN : std::min(x, y)));
  }
}

TEST_CASE("16-bit floats round each operation once") {
  check_half_arithmetic<dev::f16>(DType::F16);
  check_half_arithmetic<dev::bf16>(DType::BF16);

  // Each product is a tie, and the addend that breaks it is too small to show in a float.
  const auto brain = [](float x) { return dev::cast<dev::bf16>(x); };
  CHECK(dev::cast<float>(dev::fma(brain(7), brain(37), brain(-0x1p-100F))) == 258);
  CHECK(dev::cast<float>(dev::fma(brain(7), brain(37), brain(0))) == 260);
  const auto halves = [](float x, float y) { return dev::pack<dev::f16>(x, y); };
  CHECK(dev::fma2<dev::f16>(halves(3, 3), halves(683, 683), halves(0x1p-24F, 0)) == halves(2050, 2048));
  CHECK(dev::add2<dev::f16>(halves(1, 2), halves(10, 20)) == halves(11, 22));
  CHECK(dev::mul2<dev::f16>(halves(1, 2), halves(10, 20)) == halves(10, 40));
  CHECK(halves(1, -2) == 0xc0003c00);
}

TEST_CASE("float remainders, extremes and roundings follow the language") {
  CHECK(dev::mod(-7.0F, 2.0F) == 1);
  CHECK(dev::mod(7.5, -2.0) == -0.5);
  CHECK(std::signbit(dev::mod(4.0F, -2.0F)));
  CHECK(std::isnan(dev::mod(1.0F, 0.0F)));
  CHECK(std::isnan(dev::maximum(dev::nan<float>(), 1.0F)));
  CHECK(std::isnan(dev::minimum(1.0, dev::nan<double>())));
  CHECK(dev::max_number(dev::nan<float>(), 1.0F) == 1);
  CHECK(dev::round(2.5F) == 2);
  CHECK(dev::to_tf32(1 + 0x1p-11F) == 1 + 0x1p-10F);
}

template <class S>
void check_widening(int lowest, int highest) {
  for (int first = lowest; first <= highest; ++first) {
    const auto value_at = [=](int i) { return lowest + (first - lowest + 7 * i) % (highest - lowest + 1); };
    dev::Packed<S, 16> from;
    for (int i = 0; i < 16; ++i) from.set(i, dev::cast<S>(value_at(i)));
    dev::Packed<dev::f16, 16> to;
    dev::widen_to_f16(to, from);
    for (int i = 0; i < 16; ++i) REQUIRE(to[i].bits == Scalar::from_int(DType::F16, value_at(i)).bits);
  }
}

TEST_CASE("widen_to_f16 keeps each value in its place") {
  check_widening<dev::i4>(-8, 7);
  check_widening<dev::u4>(0, 15);
  check_widening<dev::i8>(-128, 127);
  check_widening<dev::u8>(0, 255);
}

}  // namespace
}  // namespace tile::testing
