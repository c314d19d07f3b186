// Each sample agrees with a plain C++ formula, and passes `tilec verify`.
#include <doctest/doctest.h>

#include <cmath>
#include <numeric>

#include "examples/formulas.h"
#include "examples/kernel_run.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

/// Empty, single, ragged, and a whole number of blocks.
constexpr int64_t sizes[] = {0, 1, 127, 781, 2048};

constexpr double f32_tolerance = 1e-5;
constexpr double f16_tolerance = 1e-3;

KernelRun sample(const std::string& name, std::vector<std::string> arguments = {}) {
  return KernelRun("samples/" + name + ".tile", std::move(arguments));
}

std::string set(const std::string& name, int64_t value) { return name + "=" + std::to_string(value); }

Values product(const Tensor& a, const Tensor& b) {
  return tabulate(a.shape[0], b.shape[1], [&](int64_t i, int64_t j) {
    return sum_of(a.shape[1], [&](int64_t k) { return a(i, k) * b(k, j); });
  });
}

Tensor flat(const Tensor& tensor) { return {{std::ssize(tensor.values)}, tensor.values}; }

TEST_CASE("every sample verifies") {
  // These have dozens of variants, each a run of the host compiler. softmax.tile stands for all the size classes.
  std::map<std::string, std::vector<std::string>> narrowed = {
      {"samples/attention.tile", {"T=bf16", "D=64", "CAUSAL=true", "B=1", "H=1", "S=150"}},
      {"samples/layer_norm.tile", {"N=781"}},
      {"samples/rms_norm.tile", {"N=781"}}};
  for (const std::string& path : files_in("samples", ".tile")) {
    SUBCASE(path.c_str()) { KernelRun(path, narrowed[path]).verify(); }
  }
}

TEST_CASE("each way through Hopper's passes verifies") {
  KernelRun("tests/examples/hopper.tile", {"--view", "padded"}).verify("sm_90");
  const std::string cuda = run_tilec({"tests/examples/hopper.tile", "-arch", "sm_90", "--emit", "cuda"}).out;
  CHECK_CONTAINS(cuda, "{c_corner1 + box * 64, c_corner0}");
  CHECK_CONTAINS(cuda, "{c_corner2, c_corner1, c_corner0 + box}");
}

TEST_CASE("the elementwise samples") {
  for (const int64_t n : sizes) {
    CAPTURE(n);
    const Tensor x = random_tensor({n});
    const Tensor y = random_tensor({n});
    const Values sums = tabulate(n, [&](int64_t i) { return x(i) + y(i); });
    sample("add").with("x", x).with("y", y).expect("out", sums).check();
    sample("add_raw", {set("n", n)}).with("x", x).with("y", y).with("out", x).expect("out", sums).check();

    const Values scaled = tabulate(n, [&](int64_t i) { return 2.5 * x(i) + y(i); });
    sample("fused_multiply_add", {"T=f16", "a=2.5"}).with("x", x).with("y", y).expect("out", scaled).check();

    const Values gated = tabulate(n, [&](int64_t i) { return x(i) * sigmoid(x(i)) * y(i); });
    sample("swiglu").with("gate", x).with("up", y).expect("out", gated, f16_tolerance).check();

    const Values kept = tabulate(n, [&](int64_t i) { return philox(7, i)[0] < 1U << 30 ? 0 : x(i) / 0.75; });
    sample("dropout", {"p=0.25", "seed=7"}).with("x", x).expect("out", kept, f32_tolerance).check();
  }
}

TEST_CASE("the samples that work on whole rows") {
  for (const int64_t n : {0, 1, 127, 781, 1024}) {
    CAPTURE(n);
    const Tensor x = random_tensor({3, n});
    const Tensor weight = random_tensor({n});
    const Tensor bias = random_tensor({n});
    sample("softmax").with("x", x).expect("y", map_rows(x, softmax), f16_tolerance).check();

    const Tensor normal = {x.shape, map_rows(x, layer_norm)};
    const Values shifted = tabulate(3, n, [&](int64_t r, int64_t i) { return normal(r, i) * weight(i) + bias(i); });
    sample("layer_norm", {"eps=1e-5"})
        .with("x", x)
        .with("weight", weight)
        .with("bias", bias)
        .expect("y", shifted, f16_tolerance)
        .check();

    const Tensor unit = {x.shape, map_rows(x, rms_norm)};
    const Values weighted = tabulate(3, n, [&](int64_t r, int64_t i) { return unit(r, i) * weight(i); });
    sample("rms_norm", {"eps=1e-5"}).with("x", x).with("weight", weight).expect("y", weighted, f16_tolerance).check();
    sample("rms_norm", {"eps=1e-5"}).with("x", x).expect("y", unit.values, f16_tolerance).check();
  }
}

TEST_CASE("the samples that walk along rows") {
  constexpr int64_t n = 9001;
  const Tensor x = random_tensor({3, n});
  sample("sum").with("x", flat(x)).with("out", {{1}, {5}}).expect("out", {sum(x.values)}).check();

  const auto running_sum = [](Values row) {
    std::partial_sum(row.begin(), row.end(), row.begin());
    return row;
  };
  sample("scan").with("x", x).expect("out", map_rows(x, running_sum)).check();

  const Tensor v = random_tensor({n});
  sample("gemv").with("w", x).with("x", v).expect("y", product(x, {{n, 1}, v.values}), f16_tolerance).check();

  Tensor logits = x;
  std::fill_n(logits.values.begin(), n - 2, -INFINITY);
  const Tensor shares = {x.shape, map_rows(logits, softmax)};
  sample("cross_entropy")
      .with("logits", logits)
      .with("labels", {{3}, {n - 1, 5, -100}})
      .expect("loss", {-std::log(shares(0, n - 1)), -std::log(shares(1, 5)), 0}, f32_tolerance)
      .check();
}

TEST_CASE("transpose and stencil") {
  constexpr int64_t h = 67;
  constexpr int64_t w = 131;
  const Tensor x = random_tensor({h, w});
  sample("transpose").with("x", x).expect("out", tabulate(w, h, [&](int64_t j, int64_t i) { return x(i, j); })).check();

  const auto at = [&](int64_t i, int64_t j) { return i < 0 || i == h || j < 0 || j == w ? 0 : x(i, j); };
  const Values laplacian = tabulate(h, w, [&](int64_t i, int64_t j) {
    return at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1) - 4 * at(i, j);
  });
  sample("stencil").with("x", x).expect("out", laplacian).check();
}

TEST_CASE("the matrix products") {
  const std::array<int64_t, 3> shapes[] = {{0, 3, 2},     {2, 3, 0},      {1, 1, 1},
                                           {127, 9, 781}, {130, 131, 33}, {128, 128, 64}};
  for (const auto& [m, n, k] : shapes) {
    const Tensor a = random_tensor({m, k});
    const Tensor b = random_tensor({k, n});
    const Values c = product(a, b);
    sample("matmul").with("a", a).with("b", b).expect("c", c, f16_tolerance).check();
    sample("matmul_raw", {set("m", m), set("n", n), set("k", k)})
        .with("a", flat(a))
        .with("b", flat(b))
        .with("c", random_tensor({m * n}))
        .expect("c", c, f16_tolerance)
        .check();
  }
}

TEST_CASE("the products with an epilogue, batches and gathered rows") {
  constexpr int64_t m = 13;
  constexpr int64_t n = 24;
  constexpr int64_t k = 72;
  const Tensor a = random_tensor({m, k});
  const Tensor b = random_tensor({k, n});
  const Tensor c = {{m, n}, product(a, b)};
  const Tensor bias = random_tensor({n});
  const Values activated = tabulate(m, n, [&](int64_t i, int64_t j) {
    const double x = c(i, j) + bias(j);
    return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
  });
  sample("matmul_gelu").with("a", a).with("b", b).with("bias", bias).expect("c", activated, f16_tolerance).check();

  const Tensor rows = {{5}, {12, 0, m, 12, -1}};
  const Values picked = tabulate(5, n, [&](int64_t i, int64_t j) {
    return rows(i) < 0 || rows(i) >= m ? 0 : c(static_cast<int64_t>(rows(i)), j);
  });
  sample("matmul_gather").with("a", a).with("rows", rows).with("b", b).expect("c", picked, f16_tolerance).check();

  const Tensor left = random_tensor({2, m, k});
  const Tensor right = random_tensor({2, n, k});
  const Values batches = tabulate(2 * m, n, [&](int64_t i, int64_t j) {
    return sum_of(k, [&](int64_t at) { return left(i, at) * right(i / m * n + j, at); });
  });
  sample("matmul_batched").with("a", left).with("b", right).expect("c", batches, f16_tolerance).check();
}

TEST_CASE("the quantised products") {
  constexpr int64_t m = 5;
  constexpr int64_t n = 9;
  constexpr int64_t k = 150;
  const auto whole = [](const Tensor& x, double times, double plus) {
    return Tensor{x.shape, map(x.values, [=](double value) { return std::floor(value * times) + plus; })};
  };
  const Tensor a = random_tensor({m, k});
  const Tensor b = random_tensor({n, k});

  const Tensor a8 = whole(a, 64, 0);
  const Tensor b8 = whole(b, 64, 0);
  const Tensor columns = {{k, n}, tabulate(k, n, [&](int64_t i, int64_t j) { return b8(j, i); })};
  sample("matmul_i8").with("a", a8).with("b", b8).expect("c", product(a8, columns)).check();

  const Tensor a4 = whole(a, 4, 0);
  const Tensor b4 = whole(b, 4, 0);
  const Tensor halves = {{k, n}, tabulate(k, n, [&](int64_t i, int64_t j) { return b4(j, i) / 2; })};
  sample("matmul_fp8", {"scale=0.5"})
      .with("a", a4)
      .with("b", b4)
      .expect("c", product(a4, halves), f16_tolerance)
      .check();

  const Tensor w = whole(b, 4, 8);
  const Tensor scales = random_tensor({n, 2});
  const Tensor weights = {{k, n},
                          tabulate(k, n, [&](int64_t i, int64_t j) { return (w(j, i) - 8) * scales(j, i / 128); })};
  sample("matmul_w4")
      .with("a", a)
      .with("w", w)
      .with("scales", scales)
      .expect("c", product(a, weights), f16_tolerance)
      .check();
}

Values attention(const Tensor& q, const Tensor& k, const Tensor& v, double scale, bool causal) {
  const int64_t length = q.shape[2];
  const int64_t depth = q.shape[3];
  Values out;
  for (int64_t row = 0; row < std::ssize(q.values) / depth; ++row) {
    const int64_t first = row - row % length;
    const Values shares = softmax(tabulate(causal ? row - first + 1 : length, [&](int64_t j) {
      return scale * sum_of(depth, [&](int64_t d) { return q(row, d) * k(first + j, d); });
    }));
    for (int64_t d = 0; d < depth; ++d) {
      out.push_back(sum_of(std::ssize(shares), [&](int64_t j) { return shares[j] * v(first + j, d); }));
    }
  }
  return out;
}

TEST_CASE("the fused pipelines") {
  constexpr int64_t m = 5;
  constexpr int64_t n = 48;
  constexpr int64_t k = 40;
  const auto gelu = [](double v) { return v * std::erfc(-v / std::sqrt(2.0)) / 2; };
  const Tensor x = random_tensor({m, k});
  const Tensor w = random_tensor({k, n});
  const Tensor up = random_tensor({k, n});
  const Tensor bias = random_tensor({n});
  const Tensor residual = random_tensor({m, n});
  const Tensor xw{{m, n}, product(x, w)};
  const Tensor ups{{m, n}, product(x, up)};
  // Each temp rounds to f16, and a sum may then cancel.
  sample("fusion/epilogue", {"layer"})
      .with("x", x)
      .with("w", w)
      .with("bias", bias)
      .with("residual", residual)
      .expect("y", tabulate(m, n, [&](int64_t i, int64_t j) { return gelu(xw(i, j) + bias(j)) + residual(i, j); }),
              8 * f16_tolerance)
      .check();
  sample("fusion/gated")
      .with("x", x)
      .with("gate", w)
      .with("up", up)
      .expect("y", tabulate(m, n, [&](int64_t i, int64_t j) { return xw(i, j) * sigmoid(xw(i, j)) * ups(i, j); }),
              8 * f16_tolerance)
      .check();

  const Tensor levels{{k, n}, tabulate(k * n, [&](int64_t i) { return std::floor(w(i) * 4); })};
  const Tensor scales = random_tensor({2, n});
  const Tensor weights{{k, n}, tabulate(k, n, [&](int64_t i, int64_t j) { return levels(i, j) * scales(i / 32, j); })};
  sample("fusion/prologue")
      .with("x", x)
      .with("q", levels)
      .with("scales", scales)
      .expect("y", product(x, weights), f16_tolerance)
      .check();

  const Tensor other = random_tensor({m, n});
  const Tensor stream{{m, n}, tabulate(m * n, [&](int64_t i) { return other(i) + residual(i); })};
  Values tops(m);
  const Tensor normed{{m, n}, tabulate(m, n, [&](int64_t i, int64_t j) {
                        const double value =
                            stream(i, j) * bias(j) /
                            std::sqrt(sum_of(n, [&](int64_t c) { return stream(i, c) * stream(i, c); }) / n);
                        tops[i] = std::max(tops[i], std::abs(value));
                        return value;
                      })};
  const Values exact = tabulate(m, n, [&](int64_t i, int64_t j) { return 127 * normed(i, j) / tops[i]; });
  sample("fusion/rows", {"eps=0"})
      .with("x", other)
      .with("residual", residual)
      .with("weight", bias)
      .expect("stream", stream.values)
      .expect("q", exact, tabulate(m * n, [&](int64_t i) { return 0.65 / std::max(1.0, std::abs(exact[i])); }))
      .expect("scales", tabulate(m, [&](int64_t i) { return tops[i] / 127; }), f16_tolerance / 20)
      .check();
}

TEST_CASE("attention") {
  for (const bool causal : {false, true}) {
    for (const int64_t length : {0, 1, 127, 128, 150}) {
      CAPTURE(causal);
      CAPTURE(length);
      const Tensor q = random_tensor({1, 2, length, 64});
      const Tensor k = random_tensor(q.shape);
      const Tensor v = random_tensor(q.shape);
      // It rounds to f16 twice: the shares, and then the result.
      sample("attention", {"T=f16", "scale=0.125", causal ? "CAUSAL=true" : "CAUSAL=false"})
          .with("q", q)
          .with("k", k)
          .with("v", v)
          .expect("out", attention(q, k, v, 0.125, causal), 2 * f16_tolerance)
          .check();
    }
  }
}

TEST_CASE("attention in a window, with capped scores") {
  constexpr int64_t length = 150;
  constexpr int64_t depth = 128;
  constexpr int64_t window = 70;
  const Tensor q = random_tensor({1, 1, length, depth});
  const Tensor k = random_tensor(q.shape);
  const Tensor v = random_tensor(q.shape);
  Values out;
  for (int64_t row = 0; row < length; ++row) {
    const Values shares = softmax(tabulate(std::min(row + 1, window), [&](int64_t back) {
      return 2 * std::tanh(0.125 * sum_of(depth, [&](int64_t d) { return q(row, d) * k(row - back, d); }) / 2);
    }));
    for (int64_t d = 0; d < depth; ++d) {
      out.push_back(sum_of(std::ssize(shares), [&](int64_t back) { return shares[back] * v(row - back, d); }));
    }
  }
  sample("attention_window", {"scale=0.125", "cap=2", set("window", window)})
      .with("q", q)
      .with("k", k)
      .with("v", v)
      .expect("out", out, 2 * f16_tolerance)
      .check();
}

}  // namespace
}  // namespace tile::testing
