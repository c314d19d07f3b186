// Conversions between element types: every narrow float and every boundary between two of them.
#include "tile/core/scalar.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "tile/core/elements.h"

namespace tile {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();

struct Narrow {
  DType dtype;
  int mantissa_bits;
  int bias;
  double largest;
  double too_large;  ///< What a value past the largest becomes.

  /// The finite values from 0 up, by the textbook formula. A value's position is its encoding.
  std::vector<double> values() const {
    std::vector<double> all;
    for (int code = 0; all.empty() || all.back() < largest; ++code) {
      const int exponent = code >> mantissa_bits;
      const double fraction = std::ldexp(code % (1 << mantissa_bits), -mantissa_bits);
      all.push_back(exponent == 0 ? std::ldexp(fraction, 1 - bias) : std::ldexp(1 + fraction, exponent - bias));
    }
    return all;
  }

  double rounded(double value) const { return Scalar::from_double(dtype, value).to_double(); }
};

const Narrow narrow_floats[] = {{DType::F16, 10, 15, 65504, inf},
                                {DType::BF16, 7, 127, 0x1.fep127, inf},
                                {DType::F8E4M3, 3, 7, 448, 448},
                                {DType::F8E5M2, 2, 15, 57344, 57344}};

TEST_CASE("every narrow float converts exactly, and every midpoint goes to even") {
  for (const Narrow& format : narrow_floats) {
    const std::vector<double> values = format.values();
    const uint64_t sign = uint64_t{1} << (bit_width(format.dtype) - 1);
    int wrong = 0;
    const auto expect = [&](double value, uint64_t code) {
      wrong += Scalar::from_double(format.dtype, value).bits != code ? 1 : 0;
      wrong += Scalar::from_double(format.dtype, -value).bits != (code | sign) ? 1 : 0;
    };
    for (uint64_t code = 0; code < values.size(); ++code) {
      wrong += Scalar{format.dtype, code}.to_double() != values[code] ? 1 : 0;
      wrong += Scalar{format.dtype, code | sign}.to_double() != -values[code] ? 1 : 0;
      expect(values[code], code);
      if (code == 0) continue;
      const double midpoint = (values[code - 1] + values[code]) / 2;
      expect(std::nextafter(midpoint, 0), code - 1);
      expect(midpoint, code - code % 2);
      expect(std::nextafter(midpoint, inf), code);
    }
    CHECK_MESSAGE(wrong == 0, std::string(name_of(format.dtype)));
  }
}

TEST_CASE("past the largest narrow float lie infinity and NaNs, and 8-bit floats saturate") {
  for (const Narrow& format : narrow_floats) {
    CAPTURE(format.largest);
    const std::vector<double> values = format.values();
    const double limit = format.largest + (format.largest - values[values.size() - 2]) / 2;
    CHECK(format.rounded(std::nextafter(limit, 0)) == format.largest);
    CHECK(format.rounded(limit) == format.too_large);
    CHECK(format.rounded(-inf) == -format.too_large);
    CHECK(format.rounded(1e-300) == 0);
    CHECK(std::isnan(format.rounded(std::nan(""))));
    for (uint64_t code = values.size(); code >> (bit_width(format.dtype) - 1) == 0; ++code) {
      const double value = Scalar{format.dtype, code}.to_double();
      CHECK((code == values.size() && format.dtype != DType::F8E4M3 ? value == inf : std::isnan(value)));
    }
  }
}

TEST_CASE("f32 conversions agree with the hardware's") {
  uint64_t state = 1;
  int wrong = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    state = state * 6364136223846793005 + 1442695040888963407;
    const auto integer = static_cast<int64_t>(state) >> trial % 64;
    const double real = std::ldexp(static_cast<double>(integer), trial % 300 - 200);
    wrong += Scalar::from_int(DType::F32, integer).bits != std::bit_cast<uint32_t>(static_cast<float>(integer)) ? 1 : 0;
    wrong +=
        Scalar::from_unsigned(DType::F32, state).bits != std::bit_cast<uint32_t>(static_cast<float>(state)) ? 1 : 0;
    wrong += Scalar::from_double(DType::F32, real).bits != std::bit_cast<uint32_t>(static_cast<float>(real)) ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a 64-bit integer is rounded once") {
  const int64_t just_past_a_tie = (int64_t{1} << 62) + (int64_t{1} << 54) + 1;  // A double would drop the 1.
  CHECK(Scalar::from_int(DType::BF16, just_past_a_tie).to_double() == 0x1.02p62);
  CHECK(Scalar::from_int(DType::BF16, just_past_a_tie - 1).to_double() == 0x1p62);
  CHECK(Scalar::from_int(DType::BF16, INT64_MIN).to_double() == -0x1p63);
  CHECK(Scalar::from_unsigned(DType::BF16, UINT64_MAX).to_double() == 0x1p64);
}

TEST_CASE("floats truncate and saturate to integers, and integers wrap") {
  CHECK(Scalar::from_double(DType::I8, -1.9).to_int() == -1);
  CHECK(Scalar::from_double(DType::I8, 300).to_int() == 127);
  CHECK(Scalar::from_double(DType::I4, -inf).to_int() == -8);
  CHECK(Scalar::from_double(DType::U4, 99).to_int() == 15);
  CHECK(Scalar::from_double(DType::U32, -5).to_int() == 0);
  CHECK(Scalar::from_double(DType::I32, std::nan("")).to_int() == 0);
  CHECK(Scalar::from_double(DType::I64, 0x1p63).to_int() == INT64_MAX);
  CHECK(Scalar::from_double(DType::I64, -0x1p64).to_int() == INT64_MIN);
  CHECK(Scalar::from_double(DType::U64, 0x1p64).bits == UINT64_MAX);
  CHECK(Scalar::from_double(DType::Bool, std::nan("")).bits == 1);
  CHECK(Scalar::from_int(DType::I8, 200).to_int() == -56);
  CHECK(Scalar::from_int(DType::I4, -3).cast(DType::U16).bits == 0xfffd);
  CHECK(Scalar::from_int(DType::I32, 256).cast(DType::Bool).bits == 1);
}

TEST_CASE("a number's text is short and reads back") {
  CHECK(Scalar::from_double(DType::F32, 0.1).to_string() == "0.1");
  CHECK(Scalar::from_double(DType::F16, 0.1).to_string() == "0.1");
  CHECK(Scalar::from_double(DType::F32, 1e-5).to_string() == "1e-05");
  CHECK(Scalar::from_double(DType::F8E4M3, 1000).to_string() == "448");
  CHECK(Scalar::from_double(DType::F64, -inf).to_string() == "-inf");
  CHECK(Scalar::from_int(DType::U64, -1).to_string() == "18446744073709551615");
  int wrong = 0;
  for (uint64_t code = 0; code < 0x7c00; ++code) {
    wrong += Scalar::from_double(DType::F16, std::stod(Scalar{DType::F16, code}.to_string())).bits != code ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("4-bit elements pack low half first, at negative offsets too") {
  uint8_t bytes[] = {0x21, 0x43};
  CHECK(load_element(DType::U4, bytes, 1).bits == 2);
  CHECK(load_element(DType::U4, bytes + 1, -2).bits == 1);
  store_element(Scalar::from_int(DType::I4, -1), bytes + 1, -1);
  store_element(Scalar::from_int(DType::I4, 7), bytes, 2);
  CHECK(bytes[0] == 0xf1);
  CHECK(bytes[1] == 0x47);
}

}  // namespace
}  // namespace tile
