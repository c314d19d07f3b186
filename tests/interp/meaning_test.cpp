// What each op means, against answers worked by hand and plain C++ formulas.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "interp/harness.h"
#include "support/testing.h"

namespace tile::interp {
namespace {

struct Example {
  std::string expression;
  std::string value;
};

void check(const std::string& setup, const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    INFO(example.expression);
    CHECK(evaluate(example.expression, setup) == example.value);
  }
}

TEST_CASE("integers wrap, round down and shift out") {
  check("let i = (arange(4) * 5 - 7) as i8; let lowest = (arange(1) - 128) as i8; let top = (arange(1) - 1) as u64;",
        {{"i / 2", "[-4, -1, 1, 4]"},
         {"i % -3", "[-1, -2, 0, -1]"},
         {"cdiv(i, 2)", "[-3, -1, 2, 4]"},
         {"i / (i - 3)", "[0, 0, 0, 1]"},
         {"i * 40", "[-24, -80, 120, 64]"},
         {"lowest / -1", "[-128]"},
         {"abs(lowest)", "[-128]"},
         {"i << i", "[0, 0, 24, 0]"},
         {"i >> i", "[-1, -1, 0, 0]"},
         {"popcount(i)", "[6, 7, 2, 1]"},
         {"next_pow2(i)", "[1, 1, 4, 8]"},
         {"mulhi(i, 100)", "[-3, -1, 1, 3]"},
         {"mulhi(top, top)", "[18446744073709551614]"},
         {"top > 5", "[true]"},
         {"~i", "[6, 1, -4, -9]"},
         {"!(i < 0)", "[false, false, true, true]"}});
}

TEST_CASE("floats round in their own type") {
  check("let x = arange(4) as f32 - 1.5; let one = arange(1, 2) as f32; let h = (one * 2048) as f16;",
        {{"round(x)", "[-2, -0, 0, 2]"},
         {"x % -1", "[-0.5, -0.5, -0.5, -0.5]"},
         {"h + 1", "[2048]"},
         {"h + 3", "[2052]"},
         {"maximum(one, nan)", "[nan]"},
         {"minimum(nan, one)", "[nan]"},
         {"(x * 1000) as f8e4m3", "[-448, -448, 448, 448]"},
         {"(x * 9) as i4", "[-8, -4, 4, 7]"},
         {"fma(one * 4097, one * 4097, -16785408)", "[1]"},
         // 1 + 2^-24 + 2^-60 is past a tie, but in f64 it would round onto it.
         {"fma(one * 4097 / 68719476736, one * 16773121 / 16777216, one) > 1", "[true]"},
         {"bitcast(one, u16)", "[0, 16256]"},
         {"bitcast(arange(4) as u8, u32)", "[50462976]"}});
}

TEST_CASE("each math function is the one that it names") {
  const std::pair<std::string, double> expected[] = {
      {"sqrt(x)", std::sqrt(0.75)}, {"rsqrt(x)", 1 / std::sqrt(0.75)}, {"exp(x)", std::exp(0.75)},
      {"exp2(x)", std::exp2(0.75)}, {"expm1(x)", std::exp(0.75) - 1},  {"log(x)", std::log(0.75)},
      {"log2(x)", std::log2(0.75)}, {"log1p(x)", std::log(1.75)},      {"pow(x, 3)", 0.421875},
      {"sin(x)", std::sin(0.75)},   {"cos(x)", std::cos(0.75)},        {"tanh(x)", std::tanh(0.75)},
      {"erf(x)", std::erf(0.75)},   {"floor(-x) * 10 + ceil(x)", -9},  {"trunc(-2 * x)", -1}};
  for (const auto& row : expected) {
    INFO(row.first);
    CHECK(std::stod(evaluate(row.first, "var x = 0.75 as f64;")) == doctest::Approx(row.second).epsilon(1e-14));
  }
}

TEST_CASE("presence follows its table") {
  check("let i = arange(4); let v = only(i + 1, i != 2); let gone = only(i, i < 0);",
        {{"v + 1", "[2, 3, _, 5]"},
         {"v ?? 9", "[1, 2, 9, 4]"},
         {"present(v)", "[true, true, false, true]"},
         {"where(i < 3, i, gone)", "[0, 1, 2, _]"},
         {"where(v > 1, 7, i)", "[0, 7, _, 7]"},
         {"i == 2 || v > 1", "[false, true, true, true]"},
         {"sum(v)", "7"},
         {"prod(v)", "8"},
         {"count(v)", "3"},
         {"sum(gone)", "0"},
         {"max(gone)", "_"},
         {"argmax(v)", "3"},
         {"all(v != 3)", "true"},
         {"cumsum(v)", "[1, 3, _, 7]"},
         {"cumprod(v, reverse = true)", "[8, 8, _, 4]"},
         {"histogram(v, 4)", "[0, 1, 1, 0]"},
         {"gather(v, 4 - i, axis = 0)", "[_, 4, _, 2]"},
         {"bitcast(v as u8, u16)", "[513, _]"},
         {"tile(5, 7, 3)", "[5, 6, _]"}});
  CHECK(evaluate("x", "let i = arange(3); var x = only(i, i > 0); x += only(10 + i, i < 2);") == "[_, 12, 2]");
}

TEST_CASE("shape operations move lanes") {
  check("let m = reshape(arange(6), [2, 3]); let f = m as f32;",
        {{"trans(m)", "[[0, 3], [1, 4], [2, 5]]"},
         {"permute(reshape(m, [1, 2, 3]), [2, 0, 1])", "[[[0, 3]], [[1, 4]], [[2, 5]]]"},
         {"m[1, 1:3]", "[4, 5]"},
         {"cat(m, m[:, 0:1], axis = 1)", "[[0, 1, 2, 0], [3, 4, 5, 3]]"},
         {"cat(m[1:2, :], m, axis = 0)", "[[3, 4, 5], [0, 1, 2], [3, 4, 5]]"},
         {"gather(m, m % 2, axis = 0)", "[[0, 4, 2], [3, 1, 5]]"},
         {"m - min(m, axis = 1, keepdims = true)", "[[0, 1, 2], [0, 1, 2]]"},
         {"argmin(m % 2, axis = 1)", "[0, 1]"},
         {"cumsum(m, axis = 0)", "[[0, 1, 2], [3, 5, 7]]"},
         {"dot(f, trans(only(f, m != 1)))", "[[4, 14], [10, 50]]"},
         {"dot(only(f, m < 3), trans(f))", "[[5, 14], [_, _]]"},
         {"dot(reshape(m, [2, 1, 3]) as i8, reshape(-m, [2, 3, 1]) as i8)", "[[[-5]], [[-50]]]"}});
}

TEST_CASE("control flow") {
  CHECK(evaluate("n", "var n = 0; for k in 9..0 step -4 { n = n * 10 + k; }") == "951");
  CHECK(evaluate("n", "var n = 0; for k in 0..9 { if k == 1 { continue; } if k == 4 { break; } n += k; }") == "5");
  CHECK(evaluate("n", "var n = 27; var m = 0; while m < 3 { n /= 2; m += 1; }") == "3");
  CHECK(evaluate("n", "var n = 0; for k in 0..only(3, n > 0) { n += 1; } if only(true, n > 0) { n = 7; }") == "0");
  CHECK(evaluate("n", "var n = 0; for i in tiles(5, 2, reverse = true) { n = n * 10 + sum(i); }") == "451");
}

TEST_CASE("a custom scan keeps its operands in order") {
  Tensor out(DType::I64, {3});
  CHECK(Session().run(R"(fn append(a, a_scale, b, b_scale) { return (a * b_scale + b, a_scale * b_scale); }
                         kernel k(out: mut i64[3]) {
                           let (digits, scale) = scan((arange(1, 4), full([3], 10, i64)), append, reverse = true);
                           out[:] = digits;
                         })",
                      {out}) == "");
  CHECK(out.values() == Values{321, 32, 3});
}

TEST_CASE("strides, left-out tensors, masks and atomics") {
  const Tensor x(DType::I32, {6}, {1, 2, 3, 4, 5, 6});
  Argument backwards = x;
  backwards.data = static_cast<int32_t*>(backwards.data) + 5;
  backwards.shape[0] = 3;
  backwards.strides[0] = -2;
  Tensor out(DType::I32, {4, 4});
  CHECK(Session().run(R"(kernel k(x: strided i32[N], p: *i32, bias?: i32[N], out: mut i32[4, 4]) {
                           let i = arange(4);
                           out[0, i] = x[i - 1] + (bias[i - 1] ?? 10);
                           out[1, i] = load(p + i * 2, i < 3, other = -1);
                           out[2, i] = atomic_cas(out[1, i], 3, 30);
                           atomic_max(out[3, i / 2], i as i32);
                         })",
                      {backwards, x, {}, out}) == "");
  CHECK(out.values() == Values{0, 16, 14, 12, 1, 30, 5, -1, 1, 3, 5, -1, 1, 3, 0, 0});
}

/// Checks `actual` against the plain formula's values, each within its bound, and that no bound is above `loosest`.
void check_close(const Session& session, const Tensor& actual, const Values& expected, double loosest) {
  const Values values = actual.values();
  const Values bounds = session.bounds(actual);
  int outside = 0;
  for (size_t at = 0; at < values.size(); ++at) outside += std::abs(values[at] - expected[at]) <= bounds[at] ? 0 : 1;
  CHECK(outside == 0);
  CHECK(*std::max_element(bounds.begin(), bounds.end()) <= loosest);
}

TEST_CASE("the matmul sample is a matrix product, within a bound that one missing term would break") {
  constexpr int64_t m = 37;
  constexpr int64_t n = 130;
  constexpr int64_t depth = 781;
  const Values a = noise(DType::F16, m * depth, 1);
  const Values b = noise(DType::F16, depth * n, 2);
  Values expected(m * n);
  for (int64_t at = 0; at < m * n; ++at) {
    float sum = 0;
    for (int64_t k = 0; k < depth; ++k) sum += static_cast<float>(a[at / n * depth + k] * b[k * n + at % n]);
    expected[at] = Scalar::from_double(DType::F16, sum).to_double();
  }
  Tensor c(DType::F16, {m, n});
  Session session({.bound_errors = true, .notes = true});
  CHECK(session.run(testing::read_text("samples/matmul.tile"),
                    {Tensor(DType::F16, {m, depth}, a), Tensor(DType::F16, {depth, n}, b), c}) == "");
  check_close(session, c, expected, 0.05);
}

TEST_CASE("the attention sample is softmax(q k') v") {
  constexpr int64_t length = 150;
  constexpr int64_t width = 64;
  const Values q = noise(DType::F16, length * width, 3);
  const Values k = noise(DType::F16, length * width, 4);
  const Values v = noise(DType::F16, length * width, 5);
  Values expected(length * width);
  for (int64_t row = 0; row < length; ++row) {
    Values weights(length);
    double mass = 0;
    for (int64_t key = 0; key < length; ++key) {
      for (int64_t d = 0; d < width; ++d) weights[key] += q[row * width + d] * k[key * width + d];
      mass += weights[key] = std::exp(weights[key] / 2);
    }
    for (int64_t at = 0; at < length * width; ++at)
      expected[row * width + at % width] += weights[at / width] * v[at] / mass;
  }
  const std::vector<int64_t> shape{1, 1, length, width};
  Tensor out(DType::F16, shape);
  Session session({.bound_errors = true, .notes = true});
  CHECK(session.run(testing::read_text("samples/attention.tile"),
                    {Tensor(DType::F16, shape, q), Tensor(DType::F16, shape, k), Tensor(DType::F16, shape, v), out,
                     argument(0.5F)}) == "");
  check_close(session, out, expected, 0.002);
}

}  // namespace
}  // namespace tile::interp
