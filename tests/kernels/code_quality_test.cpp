// What the samples' code costs, from the emulator's counters and from nvcc, and that the emulator would notice a flaw.
#include <doctest/doctest.h>

#include "driver/compile_kernel.h"
#include "driver/lower_plan.h"
#include "emit/files.h"
#include "kernels/trials.h"
#include "support/testing.h"
#include "tile/core/concat.h"

using namespace tile;
using namespace tile::testing;

namespace {

HostValues tensors(DType dtype, const std::vector<std::vector<int64_t>>& shapes,
                   Placement placement = Placement::Dense) {
  HostValues values;
  for (const std::vector<int64_t>& shape : shapes)
    values.emplace_back(random_tensor(dtype, shape, placement, values.size()));
  return values;
}

HostValues matrices(int64_t m, int64_t n, int64_t k) { return tensors(DType::F16, {{m, k}, {k, n}, {m, n}}); }

HostValues heads(int64_t length, int64_t depth) {
  HostValues values = tensors(DType::F16, std::vector(4, std::vector<int64_t>{1, 1, length, depth}));
  values.emplace_back(Scalar::from_double(DType::F32, 0.125));
  values.emplace_back(Scalar::from_int(DType::Bool, 1));
  return values;
}

emulator::Counters measure(const std::string& sample, const std::string& arch, HostValues values) {
  Unit unit("samples/" + sample + ".tile");
  emulator::Counters counters;
  const Status status = emulate(unit, arch, values, &counters);
  REQUIRE_MESSAGE(status.ok(), status.message());
  return counters;
}

/// Every access is 16 bytes a thread, and every sector that is touched is used whole.
void check_full_vectors(const emulator::Traffic& traffic) {
  CHECK(traffic.bytes > 0);
  CHECK(traffic.by_width[16] * 16 == traffic.bytes);
  CHECK(traffic.transactions * 32 == traffic.bytes);
}

/// Runs a sample with the last occurrence of `from` in each kernel replaced.
Status run_edited(const std::string& sample, HostValues values, const std::string& from, const std::string& to) {
  Unit unit("samples/" + sample + ".tile");
  return emulate(unit, "sm_75", values, nullptr, [&](emit::Kernel& kernel) {
    const size_t at = kernel.body.rfind(from);
    if (at != std::string::npos) kernel.body.replace(at, from.size(), to);
  });
}

}  // namespace

TEST_CASE("a precise kernel does not sum 8-bit floats in the tensor cores' 13 bits") {
  const TempFolder folder;
  const std::string kernel =
      "kernel k(a: f8e4m3[64, 32], b: f8e4m3[8, 32], c: mut f32[64, 8]) { c[:, :] = dot(a[:, :], trans(b[:, :])); }";
  for (const bool precise : {false, true}) {
    write_text(folder / "k.tile", (precise ? "@precise " : "") + kernel);
    CHECK_CONTAINS(run_tilec({folder / "k.tile", "-arch", "sm_90", "--emit", "cuda"}).out,
                   precise ? "group_mma<8, f16" : "group_mma<8, f8e4m3");
  }
}

TEST_CASE("elementwise and row kernels move whole 16-byte vectors") {
  const std::pair<const char*, HostValues> runs[] = {
      {"add", tensors(DType::F32, {{4096}, {4096}, {4096}})},
      {"swiglu", tensors(DType::F16, {{4096}, {4096}, {4096}})},
      {"softmax", tensors(DType::F16, {{2, 4096}, {2, 4096}})},
      {"transpose", tensors(DType::F16, {{128, 128}, {128, 128}})},
  };
  for (const auto& run : runs) {
    INFO(std::string(run.first));
    const emulator::Counters counters = measure(run.first, "sm_75", run.second);
    check_full_vectors(counters.global_loads);
    check_full_vectors(counters.global_stores);
    CHECK(counters.bank_conflicts == 0);
  }
}

TEST_CASE("tiles of misaligned rows move whole vectors, but for each row's ends") {
  const TempFolder folder;
  write_text(folder / "k.tile",
             "kernel k(x: f16[M, N], y: mut f16[M, N]) { grid r in 0..M, i in tiles(N, 1024); y[r, i] = -x[r, i]; }");
  Unit unit(folder / "k.tile");
  HostValues values = tensors(DType::F16, {{8, 2047}, {8, 2047}});
  emulator::Counters counters;
  REQUIRE(emulate(unit, "sm_75", values, &counters).ok());
  CHECK(counters.global_stores.bytes == 8 * 2047 * 2);
  CHECK(counters.global_stores.by_width[16] >= 8 * (2047 / 8 - 1));
}

TEST_CASE("a trip starts all its loads before it waits for one, but for those of what it may write") {
  const TempFolder folder;
  write_text(folder / "k.tile", R"(kernel k(x: f16[N], y: f16[N], z: mut f32[N]) {
    for i in tiles(N, 256) { z[i] = exp(x[i]); z[i] += y[i]; }
  })");
  const std::string cuda = run_tilec({folder / "k.tile", "--emit", "cuda"}).out;
  CHECK(cuda.find("y_tile") < cuda.find("fast::exp"));
  CHECK(cuda.find("store_global") < cuda.find("z_tile"));
}

TEST_CASE("ptxas is not asked to save registers in a loop of loads that have no mask") {
  const TempFolder folder;
  for (const std::string mask : {"", ", at < n"}) {
    write_text(folder / "k.tile", R"(kernel k(x: *f32, y: *mut f32, n: i32) {
      var acc = zeros([2048], f32);
      for i in 0..n / 2048 { let at = i * 2048 + arange(2048); acc += load(x + at)" +
                                      mask + "); } store(y + arange(2048), acc); }");
    const std::string cuda = run_tilec({folder / "k.tile", "--emit", "cuda"}).out;
    CHECK_CONTAINS(cuda, mask.empty() ? "__launch_bounds__(128, 1)" : "__launch_bounds__(128)");
  }
}

TEST_CASE("multiprocessors are left idle for even rounds only if all programs make the same trips") {
  const TempFolder folder;
  for (const std::string range : {"K", "m.end", "maximum(m.start - 512, 0), m.end", "length"}) {
    INFO(range);
    write_text(folder / "k.tile", R"(kernel k(a: f16[M, K], b: f16[K, 128], c: mut f16[M, 128]) {
      grid m in tiles(M, 128);
      var length = K;
      if m.id % 2 == 0 { length /= 2; }
      var acc = zeros([m, 128], f32);
      for k in tiles()" + range + ", 64) { acc += dot(a[m, k], b[k, :]); } c[m, :] = acc; }");
    const std::string cuda = run_tilec({folder / "k.tile", "-arch", "sm_90", "--emit", "cuda"}).out;
    CHECK_CONTAINS(cuda, " resident 1 ");
    CHECK((cuda.find(" resident 1 even") != std::string::npos) == (range == "K"));
  }
}

TEST_CASE("matmul and attention use tensor cores, with no bank conflict and one barrier a trip") {
  for (const std::string arch : {"sm_75", "sm_86"}) {
    INFO(arch);
    const int64_t per_mma = int64_t{16} * 8 * (arch == "sm_75" ? 8 : 16);
    const emulator::Counters matmul = measure("matmul", arch, matrices(128, 128, 256));
    CHECK(matmul.mma * per_mma == 128 * 128 * 256);
    CHECK(matmul.bank_conflicts == 0);
    CHECK(measure("matmul", arch, matrices(128, 128, 288)).barriers == matmul.barriers + 1);
    check_full_vectors(matmul.global_loads);
    check_full_vectors(matmul.global_stores);
    for (const int64_t depth : {64, 128}) {
      const emulator::Counters attention = measure("attention", arch, heads(128, depth));
      CHECK(attention.mma * per_mma == 2 * depth * 128 * 128);
      CHECK(attention.bank_conflicts == 0);
      // Only q, k, v and the result pass through shared memory: the weights stay in registers.
      CHECK(attention.shared_stores.bytes <= (2 * 128 + 2 * (128 + 2 * 64)) * depth * 2);
    }
  }
}

TEST_CASE("a matmul of pointers gets the tensor one's code") {
  HostValues values = tensors(DType::F16, {{128 * 64}, {64 * 128}, {128 * 128}});
  for (const int size : {128, 128, 64}) values.emplace_back(Scalar::from_int(DType::I64, size));
  const emulator::Counters raw = measure("matmul_raw", "sm_75", values);
  const emulator::Counters plain = measure("matmul", "sm_75", matrices(128, 128, 64));
  CHECK(raw.mma == plain.mma);
  CHECK(raw.barriers == plain.barriers);
  CHECK(raw.global_loads.requests == plain.global_loads.requests);
  CHECK(raw.shared_loads.transactions == plain.shared_loads.transactions);
}

TEST_CASE("a matmul of misaligned rows copies its operands, and then loads whole vectors") {
  const emulator::Counters last =
      measure("matmul", "sm_75", tensors(DType::F16, {{128, 64}, {64, 128}, {128, 128}}, Placement::Misaligned));
  CHECK(last.mma > 0);
  CHECK(last.global_loads.by_width[16] * 16 == last.global_loads.bytes);
}

TEST_CASE("the emulator fails generated code that has lost a barrier or a mask") {
  CHECK(run_edited("matmul", matrices(128, 128, 64), "dev::barrier();", "dev::barrier();").ok());
  CHECK_CONTAINS(run_edited("matmul", matrices(128, 128, 64), "dev::barrier();\n    slot", "slot").message(), "race");
  CHECK_CONTAINS(run_edited("softmax", tensors(DType::F16, {{2, 4096}, {2, 4096}}), "dev::barrier();", "").message(),
                 "race");

  const HostValues ragged = tensors(DType::F32, {{781}, {781}, {781}});
  CHECK(run_edited("add", ragged, ", kept)", ", kept)").ok());
  CHECK_CONTAINS(run_edited("add", ragged, ", kept)", ", ~0U)").message(), "out");
}

TEST_CASE("the README's kernel is the matmul sample") {
  const std::string readme = read_text("README.md");
  const size_t start = readme.find("kernel matmul");
  REQUIRE(start != std::string::npos);
  CHECK_CONTAINS(read_text("samples/matmul.tile"), readme.substr(start, readme.find("```", start) - start));
}

TEST_CASE("the passes and the CUDA of the main samples") {
  for (const std::string sample : {"add", "softmax", "matmul", "attention"}) {
    Unit unit("samples/" + sample + ".tile");
    const Outline& outline = unit.outline(*find_target("sm_75"));
    const int candidate = sample == "softmax" ? 4 : sample == "attention" ? 4 : 0;
    const std::optional<ir::Kernel> kernel =
        outline.program->build(*outline.candidates[candidate].source, unit.diagnostics());
    REQUIRE(kernel);
    std::string text;
    KernelOptions options{.target = outline.target, .dump = [&](std::string_view dump) { text += dump; }};
    Diagnostic misfit;
    std::optional<CompiledKernel> compiled;
    for (const char* pass : {"shape-products", "pipeline"}) {
      text += concat("// after ", pass, "\n");
      options.dump_after = pass;
      compiled = compile_kernel(kernel.value_or(ir::Kernel{}), unit.sources(), options, misfit);
    }
    check_golden("tests/golden/passes/" + sample + ".ir", text);
    check_golden("tests/golden/cuda/" + sample + ".txt", compiled ? compiled->body : misfit.message);
  }
}
