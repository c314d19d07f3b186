// The textbook formulas that the samples and the standard library are held to, in double precision.
#pragma once

#include <array>
#include <cmath>
#include <numeric>

#include "examples/kernel_run.h"

namespace tile::testing {

inline double sum(const Values& values) { return std::accumulate(values.begin(), values.end(), 0.0); }
inline double sum_of(int64_t count, const std::function<double(int64_t)>& term) { return sum(tabulate(count, term)); }
inline double mean(const Values& values) { return sum(values) / static_cast<double>(values.size()); }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

inline Values map(const Values& values, const std::function<double(double)>& function) {
  return tabulate(std::ssize(values), [&](int64_t i) { return function(values[i]); });
}

/// Joins what `function` gives for each row of a matrix.
inline Values map_rows(const Tensor& matrix, const std::function<Values(Values)>& function) {
  Values all;
  for (int64_t row = 0; row < matrix.shape[0]; ++row) {
    const Values part = function(tabulate(matrix.shape[1], [&](int64_t column) { return matrix(row, column); }));
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

inline double mean_square(const Values& values) {
  return mean(map(values, [](double x) { return x * x; }));
}

inline Values centred(const Values& values) {
  return map(values, [centre = mean(values)](double x) { return x - centre; });
}

inline double exp_sum(const Values& values) {
  return sum(map(values, [](double x) { return std::exp(x); }));
}

inline Values softmax(const Values& row) {
  return map(row, [mass = exp_sum(row)](double x) { return mass == 0 ? 0 : std::exp(x) / mass; });
}

inline Values rms_norm(const Values& row) {
  return map(row, [size = std::sqrt(mean_square(row) + 1e-5)](double x) { return x / size; });
}

inline Values layer_norm(const Values& row) { return rms_norm(centred(row)); }

/// Philox4x32-10, for a counter whose upper 64 bits are 0.
inline std::array<uint32_t, 4> philox(uint64_t key, uint64_t counter) {
  const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  std::array<uint32_t, 4> c = {low(counter), low(counter >> 32), 0, 0};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t p = uint64_t{0xd2511f53} * c[0];
    const uint64_t q = uint64_t{0xcd9e8d57} * c[2];
    c = {low(q >> 32) ^ c[1] ^ (low(key) + round * 0x9e3779b9), low(q),
         low(p >> 32) ^ c[3] ^ (low(key >> 32) + round * 0xbb67ae85), low(p)};
  }
  return c;
}

}  // namespace tile::testing
