// The standard library agrees with plain C++ formulas, and Philox with its published vectors.
#include <doctest/doctest.h>

#include <algorithm>
#include <numbers>

#include "examples/formulas.h"
#include "examples/kernel_run.h"

namespace tile::testing {
namespace {

constexpr double tolerance = 1e-5;

KernelRun kernel(std::vector<std::string> arguments) {
  return KernelRun("tests/examples/stdlib.tile", std::move(arguments));
}

Values per_row(const Tensor& matrix, double (*statistic)(const Values&)) {
  return map_rows(matrix, [&](const Values& row) { return Values{statistic(row)}; });
}

double variance(const Values& values) { return mean_square(centred(values)); }
double logsumexp(const Values& values) { return std::log(exp_sum(values)); }

Values argsort(const Values& row, bool descending) {
  const auto less = [](double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::vector<int64_t> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return descending ? less(row[b], row[a]) : less(row[a], row[b]); });
  return {order.begin(), order.end()};
}

Values take(const Values& row, const Values& positions) {
  return map(positions, [&](double at) { return row.at(static_cast<size_t>(at)); });
}

TEST_CASE("activations, which keep the precision of f64") {
  Tensor x = random_tensor({150});
  std::copy_n(Values{0, -9, 9, -1000, 1000}.begin(), 5, x.values.begin());
  const Values expected = tabulate(5, 150, [&](int64_t which, int64_t i) {
    const double v = x(i);
    const double inner = std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v);
    return Values{sigmoid(v), std::max(v, 0.0), v * sigmoid(v), v * std::erfc(-v / std::numbers::sqrt2) / 2,
                  v * (1 + std::tanh(inner)) / 2}[which];
  });
  kernel({"activations", "T=f16"}).with("x", x).expect("out", expected, tolerance).check();
  kernel({"activations", "T=f64"}).with("x", x).expect("out", expected, 1e-13).check();
}

TEST_CASE("statistics skip absent lanes") {
  const Tensor x = random_tensor({3, 41});
  kernel({"statistics"})
      .with("x", x)
      .expect("means", per_row(x, mean), tolerance)
      .expect("variances", per_row(x, variance), tolerance)
      .expect("logs", per_row(x, logsumexp), tolerance)
      .expect("whole", {mean(x.values), variance(x.values), logsumexp(x.values)}, tolerance)
      .check();
}

TEST_CASE("logsumexp and softmax survive large and infinite values") {
  const std::string x = "x=[[1000,1000],[-inf,-inf],[-inf,-1000],[inf,0]]";
  kernel({"statistics", x}).expect("logs", {1000 + std::log(2), -INFINITY, -1000, INFINITY}, tolerance).check();
  kernel({"normalise", "x=[[1000,1000],[-inf,-inf],[-inf,-1000]]"}).expect("shares", {0.5, 0.5, 0, 0, 0, 1}).check();
}

TEST_CASE("normalisations skip absent lanes") {
  const Tensor x = random_tensor({3, 41});
  const Tensor weight = random_tensor({41});
  const Tensor normal = {x.shape, map_rows(x, layer_norm)};
  kernel({"normalise"})
      .with("x", x)
      .with("weight", weight)
      .expect("shares", map_rows(x, softmax), tolerance)
      .expect("layer", tabulate(3, 41, [&](int64_t r, int64_t i) { return normal(r, i) * weight(i) + 3; }), tolerance)
      .expect("rms", map_rows(x, rms_norm), tolerance)
      .check();
}

TEST_CASE("Philox gives the known answers of Random123") {
  constexpr double ones = 0xffffffff;
  kernel({"philox_words"})
      .with("key", {{3, 2}, {0, 0, ones, ones, 0xa4093822, 0x299f31d0}})
      .with("counter", {{3, 4}, {0, 0, 0, 0, ones, ones, ones, ones, 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}})
      .expect("out", {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8,  //
                      0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd,  //
                      0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1})
      .check();
}

TEST_CASE("random numbers use all 64 bits of the seed and the offset") {
  constexpr int64_t seed = -123456789012345;
  constexpr int64_t first = (int64_t{1} << 32) - 2000;
  constexpr int64_t count = 4000;
  const auto unit = [](int64_t i, int word) { return std::ldexp(philox(seed, first + i)[word] >> 8, -24); };
  const Values normal = tabulate(count, [&](int64_t i) {
    return std::sqrt(-2 * std::log(1 - unit(i, 0))) * std::cos(2 * std::numbers::pi * (unit(i, 1) - 0.5));
  });
  CHECK(std::abs(mean(normal)) < 0.06);  // About four standard errors, as is the next.
  CHECK(std::abs(variance(normal) - 1) < 0.09);
  kernel({"draw", "N=" + std::to_string(count), "seed=" + std::to_string(seed), "first=" + std::to_string(first)})
      .expect("words", tabulate(count, [](int64_t i) { return philox(seed, first + i)[0]; }))
      .expect("uniform", tabulate(count, [&](int64_t i) { return unit(i, 0); }))
      .expect("normal", normal, tolerance)
      .check();
}

TEST_CASE("sorting is stable for each kind of type, at its extremes too") {
  const std::pair<std::string, Values> kinds[] = {
      {"f16", {0, -0.0, NAN, INFINITY, -INFINITY, -1.5, -2, 3, -NAN}},
      {"f64", {0, -0.0, NAN, INFINITY, -INFINITY, 1e300, 1 + 1e-15, 1, -1e-300}},
      {"i8", {0, 127, -128, -1, 5}},
      {"u32", {0, 0xffffffff, 0x80000000, 0x7fffffff, 5}},
      {"i64", {0, 0x1p62, -0x1p63, -1, 0x1p32}},
      {"u64", {0, 0x1p63, 0x1.8p63, 0x1p62, 5}}};
  for (const auto& kind : kinds) {
    const Values& pool = kind.second;
    const Tensor x = {{2, 21}, tabulate(42, [&](int64_t i) { return pool[(i * 7 + i / 11) % pool.size()]; })};
    for (const bool descending : {false, true}) {
      INFO(kind.first, " descending: ", descending);
      kernel({"order", "T=" + kind.first, descending ? "descending=true" : "descending=false"})
          .with("x", x)
          .expect("positions", map_rows(x, [&](const Values& row) { return argsort(row, descending); }))
          .expect("sorted", map_rows(x, [&](const Values& row) { return take(row, argsort(row, descending)); }))
          .check();
    }
  }
}

TEST_CASE("topk, flip and a masked sort along a bounded dimension") {
  for (const int64_t n : {1, 3, 129, 256}) {
    CAPTURE(n);
    const Tensor x = random_tensor({n});
    Values at = argsort(x.values, true);
    Values best = take(x.values, at);
    at.resize(5, -1);
    best.resize(5, -9);
    Values positive = take(x.values, argsort(x.values, false));
    std::erase_if(positive, [](double v) { return v <= 0; });
    positive.resize(n, -9);
    kernel({"select"})
        .with("x", x)
        .expect("best", best)
        .expect("at", at)
        .expect("positive", positive)
        .expect("reversed", {x.values.rbegin(), x.values.rend()})
        .check();
  }
}

TEST_CASE("sort and flip along a middle axis") {
  kernel({"middle_axis", "x=[[[3,1],[1,2],[2,0]],[[7,9],[9,8],[8,7]]]"})
      .expect("sorted", {1, 0, 2, 1, 3, 2, 7, 7, 8, 8, 9, 9})
      .expect("reversed", {2, 0, 1, 2, 3, 1, 8, 7, 9, 8, 7, 9})
      .check();
}

TEST_CASE("dequantize takes storage types, and does not wrap") {
  kernel({"unpack", "nibbles=[-8,7,0,-1]", "bytes=[0,255,128,127]", "zero=128", "scale=0.5"})
      .expect("out", {-4, 3.5, 0, -0.5, -64, 63.5, 0, -0.5})
      .check();
}

}  // namespace
}  // namespace tile::testing
