// Deep, skinny and narrow products, and rows of odd length: their results, their traffic, and what a launch picks.
#include <doctest/doctest.h>

#include "kernels/trials.h"
#include "launch/plans.h"
#include "support/testing.h"
#include "tile/core/concat.h"
#include "tile/launch/tuning/tuner.h"

using namespace tile;
using namespace tile::testing;

namespace {

/// Whole numbers from `lowest`, so that every order of summing them gives the same.
HostTensor small_numbers(DType dtype, const std::vector<int64_t>& shape, int lowest, int count, unsigned seed) {
  HostTensor tensor = random_tensor(DType::F32, shape, Placement::Dense, seed);
  std::vector<double> values = tensor.values();
  for (double& value : values) value = lowest + static_cast<int>((value + 1) / 2 * count);
  return HostTensor(dtype, shape, values).placed(Placement::Padded);
}

/// Adds a b to `sums`. With `b_is_transposed`, it holds a row for each column of the result.
void add_product(std::vector<double>& sums, const HostTensor& a, const std::vector<double>& b, bool b_is_transposed) {
  const std::vector<double> left = a.values();
  const int64_t depth = a.shape()[1];
  const int64_t columns = std::ssize(b) / depth;
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    for (int64_t k = 0; k < depth; ++k)
      sums[i] +=
          left[i / columns * depth + k] * b[b_is_transposed ? i % columns * depth + k : k * columns + i % columns];
  }
}

emulator::Counters counters_of(const std::string& path, const std::string& arch, HostValues values) {
  Unit unit(path);
  emulator::Counters counters;
  const Status status = emulate(unit, arch, values, &counters);
  REQUIRE_MESSAGE(status.ok(), status.message());
  return counters;
}

plan::Plan matmul_plan(const std::string& arch) {
  Unit unit("samples/matmul.tile");
  const std::optional<emit::Code> code = lower_plan(unit, unit.outline(*find_target(arch)), {});
  REQUIRE(code);
  return code.value_or(emit::Code{}).plan;
}

/// What the cost model gives the matmul sample on 132 multiprocessors.
std::string picked_for(const plan::Plan& plan, int64_t m, int64_t n, int64_t k) {
  const std::vector<Argument> arguments = {tensor_at(256, DType::F16, {m, k}), tensor_at(256, DType::F16, {k, n}),
                                           tensor_at(256, DType::F16, {m, n})};
  const plan::Instance& instance = plan.instances[0];
  return tuning::Tuner(plan, "X", {132, 2048, 227 * 1024})
      .pick({instance, BoundArguments(instance.signature, arguments)}, false)
      ->candidate;
}

}  // namespace

TEST_CASE("a deep product is right when split, and with few rows") {
  const HostTensor a = small_numbers(DType::F16, {11, 2077}, -1, 3, 1);
  const HostTensor b = small_numbers(DType::F16, {2077, 72}, -1, 3, 2);
  Trial trial{"deep", {a, b, HostTensor(DType::F16, {11, 72})}, 2, std::vector<double>(11 * 72)};
  add_product(trial.expected, a, b.values(), false);
  for (const char* arch : {"sm_86", "sm_90"}) {
    const SessionOptions options{.target = *find_target(arch), .narrowing = {{"BM", "128"}, {"BN", "128"}}};
    CHECK(check_trials("samples/matmul.tile", {trial}, options) == 7);  // With the three for misaligned rows.
  }
}

TEST_CASE("a launch splits only the products that would leave the GPU idle") {
  const plan::Plan plan = matmul_plan("sm_86");
  CHECK_CONTAINS(picked_for(plan, 256, 256, 65536), "(split)");
  CHECK_CONTAINS(picked_for(plan, 96, 5120, 5120), "(split)");
  CHECK_CONTAINS(picked_for(plan, 16, 14336, 4096), "(16 rows");
  CHECK_FALSE(contains(picked_for(plan, 4096, 4096, 4096), "("));
  CHECK_FALSE(contains(picked_for(plan, 1024, 1024, 1024), "("));
}

TEST_CASE("an untuned launch on Hopper takes the variant that was fastest on an H200") {
  const plan::Plan plan = matmul_plan("sm_90");
  CHECK(picked_for(plan, 256, 256, 65536) == "BM=64 BN=128 BK=64 (split)");
  CHECK(picked_for(plan, 512, 512, 16384) == "BM=64 BN=128 BK=64 (split)");
  CHECK(picked_for(plan, 1024, 1024, 8192) == "BM=64 BN=128 BK=64");
  CHECK(picked_for(plan, 512, 4096, 11008) == "BM=128 BN=128 BK=64 warps=4");
  CHECK(picked_for(plan, 16, 14336, 4096) == "BM=64 BN=128 BK=64 (16 rows)");
  CHECK(picked_for(plan, 16, 4096, 14336) == "BM=64 BN=128 BK=64 (16 rows, split)");
}

TEST_CASE("4-bit integers and 8-bit floats multiply on their own tensor cores") {
  struct Form {
    DType dtype;
    const char* arch;
    int lowest;
    int64_t terms;  ///< In one instruction.
  };
  for (const Form& form : {Form{DType::I4, "sm_75", -8, 8 * 8 * 32}, Form{DType::U4, "sm_86", 0, 16 * 8 * 64},
                           Form{DType::F8E4M3, "sm_89", -8, 16 * 8 * 32}}) {
    INFO(name_of(form.dtype));
    const auto matrix = [&](int64_t rows, int64_t columns) {
      return small_numbers(form.dtype, {rows, columns}, form.lowest, 16, static_cast<unsigned>(rows));
    };
    const HostValues values = {matrix(29, 203), matrix(203, 61), matrix(61, 203),
                               HostTensor(DType::F32, {29, 61}, Placement::Padded)};
    Trial trial{"ragged", values, 3, std::vector<double>(29 * 61)};
    for (const size_t right : {1, 2})
      add_product(trial.expected, std::get<HostTensor>(values[0]), std::get<HostTensor>(values[right]).values(),
                  right == 2);
    check_trials("tests/kernels/narrow_products.tile", {trial}, {.target = *find_target(form.arch)});
    CHECK(counters_of("tests/kernels/narrow_products.tile", form.arch, values).mma * form.terms == 2 * 32 * 64 * 256);
  }
}

TEST_CASE("4-bit weights stay packed until they are in the registers that multiply them") {
  const HostTensor a = small_numbers(DType::F16, {16, 256}, -1, 3, 1);
  const HostTensor w = small_numbers(DType::U4, {64, 256}, 0, 16, 2);
  const HostTensor scales = small_numbers(DType::F16, {64, 2}, 1, 2, 3);
  std::vector<double> weights = w.values();
  for (int64_t i = 0; i < std::ssize(weights); ++i) weights[i] = (weights[i] - 8) * scales.get(i / 128).to_double();
  Trial trial{"whole", {a, w, scales, HostTensor(DType::F16, {16, 64})}, 3, std::vector<double>(16 * 64)};
  add_product(trial.expected, a, weights, true);
  for (const char* arch : {"sm_75", "sm_86"}) {
    check_trials("samples/matmul_w4.tile", {trial}, {.target = *find_target(arch), .narrowing = {{"BN", "64"}}});
    const emulator::Counters counters = counters_of("samples/matmul_w4.tile", arch, trial.values);
    // Each of four warps reads all of `a`, and the result changes layout.
    CHECK(counters.shared_loads.bytes <= (4 * a.size() + 16 * 64) * 2 + w.size() / 2);
    CHECK(counters.bank_conflicts == 0);
  }
}

TEST_CASE("packed weights are copied many trips ahead, up to an edge that cuts their vectors") {
  constexpr int64_t m = 21;
  constexpr int64_t n = 70;
  constexpr int64_t k = 9 * 64 + 37;
  const HostTensor a = small_numbers(DType::F16, {m, k}, -1, 3, 1);
  std::vector<double> columns(m * k);
  for (int64_t at = 0; at < m * k; ++at) columns[at % k * m + at / k] = a.get(at).to_double();
  const HostTensor a_columns = HostTensor(DType::F16, {k, m}, columns).placed(Placement::Padded);
  std::vector<Trial> trials;
  for (const DType dtype : {DType::I8, DType::U4}) {
    const HostTensor w = small_numbers(dtype, {n, k}, dtype == DType::I8 ? -8 : 0, 16, 2);
    for (int form = 0; form < 3; ++form) {
      const HostValues values = {a, a_columns, w, HostTensor(DType::F32, {m, n}, Placement::Padded),
                                 Scalar::from_int(DType::I64, form)};
      trials.push_back({concat(name_of(dtype), " in form ", form), values, 3, std::vector<double>(m * n)});
      add_product(trials.back().expected, a, w.values(), true);
    }
  }
  check_everywhere("tests/kernels/packed_weights.tile", trials, "sm_86", 6);
  CHECK_CONTAINS(run_tilec({"tests/kernels/packed_weights.tile", "-arch", "sm_86", "--emit", "cuda"}).out,
                 "copy_async<16>(w_ring");
}

TEST_CASE("a loop with no product copies its loads ahead, for fewer trips than stages and for more") {
  constexpr int64_t m = 2;
  constexpr int64_t n = 70;
  std::vector<Trial> trials;
  for (const DType dtype : {DType::F16, DType::I8, DType::F32}) {
    for (const int64_t k : {19, 7 * 32 + 5}) {
      const HostTensor x = small_numbers(dtype, {m, k}, -3, 7, 1);
      const HostTensor w = small_numbers(dtype, {k, n}, -8, 16, 2);
      const HostValues values = {x, w, HostTensor(DType::F32, {m, n}, Placement::Padded),
                                 Scalar::from_int(DType::Bool, dtype == DType::I8 ? 1 : 0)};
      trials.push_back({concat(name_of(dtype), " with ", k, " terms"), values, 2, std::vector<double>(m * n)});
      add_product(trials.back().expected, x, w.values(), false);
    }
  }
  check_everywhere("tests/kernels/queued_products.tile", trials, "sm_86", 9);
  const std::string cuda = run_tilec({"tests/kernels/queued_products.tile", "-arch", "sm_86", "--emit", "cuda"}).out;
  CHECK_CONTAINS(cuda, "copy_async<16>(w_ring");
  CHECK_CONTAINS(cuda, "copy_async<16>(x_ring");
}

TEST_CASE("rows of odd length move as aligned vectors, but for their ends") {
  const HostTensor x = random_tensor(DType::F16, {9, 781}, Placement::Dense, 1);
  const emulator::Counters softmax = counters_of("samples/softmax.tile", "sm_75", {x, x});
  CHECK(softmax.global_loads.bytes <= 9 * (781 + 14) * 2);
  CHECK(softmax.global_loads.by_width[2] <= 14);  // In the last row, where the tensor ends.
  CHECK(softmax.global_stores.by_width[2] <= 9 * 14);
  CHECK(softmax.barriers == 0);

  // A run of 32 elements that starts anywhere covers three sectors.
  const HostTensor square = random_tensor(DType::F16, {129, 129}, Placement::Dense, 2);
  const emulator::Traffic stores = counters_of("samples/transpose.tile", "sm_75", {square, square}).global_stores;
  CHECK(stores.transactions <= 129 * (4 * 3 + 1));
}

TEST_CASE("a loop's two reductions cost one barrier each") {
  const auto barriers = [](int64_t length) {
    const HostValues values = {HostTensor(DType::F16, {1, length}), HostTensor(DType::I64, {1}),
                               HostTensor(DType::F32, {1})};
    return counters_of("samples/cross_entropy.tile", "sm_75", values).barriers;
  };
  CHECK(barriers(3 * 4096) == barriers(2 * 4096) + 2);
}

TEST_CASE("a misaligned tile that is only reduced is loaded once, and every element counts") {
  constexpr int64_t rows = 9;
  constexpr int64_t length = 2 * 256 + 3;
  const HostTensor x = small_numbers(DType::F16, {rows, length}, -50, 100, 1).placed(Placement::Dense);
  Trial trial{"odd rows", {x, HostTensor(DType::F32, {rows, 3})}, 1, std::vector<double>(rows * 3)};
  for (int64_t i = 0; i < x.size(); ++i) trial.expected[i / length * 3 + i % length / 256] += x.get(i).to_double();
  CHECK(check_trials("tests/kernels/tile_sums.tile", {trial}, {}) == 2);
  const emulator::Traffic loads = counters_of("tests/kernels/tile_sums.tile", "sm_75", trial.values).global_loads;
  CHECK(loads.bytes < x.size() * 2 * 3 / 2);  // Realigning each vector reads nearly all of them twice.
}
