#include "explain/resources.h"

#include <cstdlib>

#include "driver/parallel.h"
#include "driver/process.h"
#include "driver/toolchain.h"
#include "tile/core/concat.h"
#include "tile/core/files.h"

namespace tile::explain {
namespace {

/// 40 for " registers" in "Used 40 registers".
std::optional<int> number_before(const std::string& report, std::string_view words) {
  const size_t end = report.rfind(words);
  if (end == std::string::npos || end == 0) return std::nullopt;
  return std::atoi(report.c_str() + report.rfind(' ', end - 1) + 1);
}

/// "sm_90a", which the PTX names and ptxas must be told.
std::string architecture_of(const std::string& ptx) {
  const size_t start = ptx.find("sm_", ptx.find("\n.target "));
  return start == std::string::npos ? "" : ptx.substr(start, ptx.find_first_of(", \n", start) - start);
}

Status assemble(const std::string& ptxas, const Toolchain& nvrtc, const emit::Kernel& kernel, Resources& resources) {
  std::string ptx;
  TILE_TRY(nvrtc.compile({kernel}, ptx));
  const TempFolder folder;
  TILE_TRY(replace_files({{folder / "kernel.ptx", ptx}}, Durability::Unsynced));
  const ProcessResult result = run_process(
      {ptxas, "--verbose", "--gpu-name", architecture_of(ptx), "-o", folder / "kernel.cubin", folder / "kernel.ptx"});
  const std::string report = result.out + result.err;
  const size_t own = report.find("Function properties for " + kernel.name + "\n");
  const std::optional<int> registers = number_before(report, " registers");
  if (result.status != 0 || !registers || own == std::string::npos)
    return {Status::Code::Failed, concat("ptxas said: ", report.substr(0, report.find('\n')))};
  const std::string frame = report.substr(own, report.find(" spill loads", own) - own);
  resources = {*registers, number_before(frame, " bytes spill stores").value_or(0)};
  return {};
}

}  // namespace

Status find_resources(const std::vector<emit::Kernel>& kernels, const Target& target, std::vector<Resources>& all) {
  const std::optional<std::string> ptxas = find_cuda_program("ptxas");
  if (!ptxas) return {Status::Code::Unavailable, "cannot find ptxas; install the CUDA toolkit, or set CUDA_HOME to it"};
  std::unique_ptr<Toolchain> nvrtc;
  TILE_TRY(open_nvrtc(target.sm, GpuImage::Ptx, nvrtc));
  all.resize(kernels.size());
  std::vector<Status> statuses(kernels.size());
  parallel_for(kernels.size(), [&](size_t k) { statuses[k] = assemble(*ptxas, *nvrtc, kernels[k], all[k]); });
  for (const Status& status : statuses) TILE_TRY(status);
  return {};
}

}  // namespace tile::explain
