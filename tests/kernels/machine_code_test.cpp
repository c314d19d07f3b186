// Builds the samples with nvcc, and reads what ptxas made of them.
#include <doctest/doctest.h>

#include <sstream>
#include <utility>

#include "driver/compile_kernel.h"
#include "driver/parallel.h"
#include "kernels/cubin.h"
#include "support/testing.h"
#include "tile/core/concat.h"

using namespace tile;
using namespace tile::testing;

namespace {

struct Expectation {
  std::string sample;
  std::string arch;
  std::vector<std::string> instructions;  ///< Each must be in the PTX.
  int registers = 255;                    ///< The most that it may take.
  double per_product = 0;  ///< If set, the most instructions for each HMMA in the first kernel's main run.
};

/// The kernels of a generated file that are the default candidate of an instance and size class, but for bf16's.
std::vector<std::string> default_kernels(const std::string& source) {
  std::vector<std::string> names;
  std::istringstream lines(source);
  std::string comment;
  std::string instance;
  for (std::string line; std::getline(lines, line) && !line.starts_with("#else"); comment = line) {  // Stubs follow.
    if (!line.starts_with("static __global__") || contains(comment, "bf16") || contains(comment, "repacked") ||
        contains(comment, "misaligned") || contains(comment, "skewed") || contains(comment, "general"))
      continue;
    const std::string own = comment.substr(0, comment.find(", B"));  // Without the block sizes.
    if (own == std::exchange(instance, own)) continue;
    const size_t start = line.find(") ") + 2;
    names.push_back(line.substr(start, line.find('(', start) - start));
  }
  return names;
}

/// `source` with only the kernels `names`, and without its launchers.
std::string with_only(const std::string& source, const std::vector<std::string>& names) {
  std::string kept = "#include \"tile/device/device.h\"\n" + std::string(kernel_prelude());
  for (const std::string& name : names) {
    const size_t start = source.rfind("__global__", source.find(" " + name + "("));
    kept += source.substr(start, source.find("\n}\n", start) + 3 - start);
  }
  return kept;
}

int number_before(const std::string& text, const std::string& words) {
  const size_t end = text.find(words);
  return end == std::string::npos ? -1 : std::stoi(text.substr(text.rfind(' ', end - 1)));
}

/// What is wrong, or nothing.
std::string build_and_inspect(const std::string& nvcc, const Expectation& expected) {
  const TempFolder folder;
  const ProcessResult emitted =
      run_tilec({"samples/" + expected.sample + ".tile", "-arch", expected.arch, "--emit", "cuda"});
  const std::vector<std::string> names = default_kernels(emitted.out.substr(emitted.out.rfind("\n#if ")));
  const std::string file = folder.path() + "/k.cu";
  if (names.empty() || !replace_files({{file, with_only(emitted.out, names)}}).ok()) return "no kernel: " + emitted.err;
  const ProcessResult built =
      run_process({nvcc, "-std=c++17", "-Iruntime", "-arch=" + expected.arch + (expected.arch == "sm_90" ? "a" : ""),
                   "-cubin", "-Xptxas=-v,-warn-spills", "-Werror=all-warnings", "--keep", "--keep-dir", folder.path(),
                   "-o", file + "bin", file});
  if (built.status != 0 || contains(built.err, "warning") || contains(built.err, "C75")) return built.err;
  std::istringstream report(built.err);
  size_t reported = 0;
  for (std::string line; std::getline(report, line);) {
    if (contains(line, "stack frame")) ++reported;
    if (number_before(line, " bytes stack frame") > 0 || number_before(line, " registers") > expected.registers)
      return line;
  }
  if (reported != names.size()) return "ptxas did not report on every kernel: " + built.err;
  std::string ptx;
  if (!read_file(folder.path() + "/k.ptx", ptx).ok()) return "nvcc kept no PTX";
  for (const std::string& instruction : expected.instructions) {
    if (!contains(ptx, instruction)) return "no " + instruction;
  }
  if (expected.per_product == 0) return "";
  const StraightRun trip = main_run_of(read_text(file + "bin"), names[0]);
  if (trip.matrix_loads == 0 || trip.instructions > expected.per_product * trip.products)
    return concat("a trip has ", trip.instructions, " instructions, ", trip.products, " HMMA and ", trip.matrix_loads,
                  " LDSM");
  return "";
}

}  // namespace

TEST_CASE("default candidates have the right instructions, and no warning or spill") {
  const std::optional<std::string> nvcc = find_cuda_program("nvcc");
  if (!nvcc) return skip("there is no nvcc");
  const std::vector<std::string> vectors = {"ld.global.nc.v4", "st.global.v4"};
  const std::vector<std::string> turing = {"mma.sync.aligned.m16n8k8", "ldmatrix", "ld.global.nc.v4"};
  const std::vector<std::string> ampere = {"mma.sync.aligned.m16n8k16", "ldmatrix", "cp.async"};
  const std::vector<std::string> hopper = {"wgmma.mma_async", "cp.async.bulk.tensor", "setmaxnreg"};
  const std::vector<Expectation> all = {
      {"attention", "sm_75", turing, 255, 4.5},
      {"attention", "sm_86", ampere, 255, 7},
      {"matmul", "sm_75", turing, 255, 1.7},
      {"matmul", "sm_86", ampere, 255, 140.0 / 64},  // A whole trip of the leanest of CUTLASS's three tiles.
      {"matmul_w4", "sm_86", {"lop3", "cp.async.cg"}, 128},
      {"add", "sm_75", vectors, 32},
      {"add_raw", "sm_75", vectors, 32},
      {"softmax", "sm_75", vectors},
      {"layer_norm", "sm_86", vectors, 64},  // Its row waits for the sums as `f16`.
      {"attention", "sm_90", hopper},
      {"matmul", "sm_90", hopper},
      {"matmul_fp8", "sm_90", hopper},
      {"matmul_gather", "sm_90", hopper},
      {"fusion/gated", "sm_90", hopper},  // It rounds its sums, and goes on with them.
  };
  std::vector<std::string> flaws(all.size());
  parallel_for(all.size(), [&](size_t k) { flaws[k] = build_and_inspect(nvcc.value_or(""), all[k]); });
  for (size_t k = 0; k < all.size(); ++k)
    CHECK_MESSAGE(flaws[k].empty(), all[k].sample, " on ", all[k].arch, ": ", flaws[k]);
}
