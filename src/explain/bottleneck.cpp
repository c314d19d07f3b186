#include "explain/bottleneck.h"

#include <fmt/core.h>

#include <algorithm>

namespace tile::explain {
namespace {

using Verdict = std::optional<Bottleneck>;

/// A few spilled words stay in L1, and cost little.
constexpr int least_costly_spill = 64;

/// About what it takes to start a kernel.
constexpr double launch_seconds = 2e-6;

int64_t figure(const Remark& remark, std::string_view name) {
  for (const auto& [each, value] : remark.figures) {
    if (each == name) return value;
  }
  return 0;
}

/// Null if none has that figure.
const Remark* find_largest(const Remarks& remarks, std::string_view name) {
  const Remark* largest = nullptr;
  for (const Remark& remark : remarks) {
    if (figure(remark, name) > (largest == nullptr ? 0 : figure(*largest, name))) largest = &remark;
  }
  return largest;
}

template <class Test>
const Remark* find_remark(const KernelReport& kernel, const Test& test) {
  const auto found = std::find_if(kernel.remarks.begin(), kernel.remarks.end(), test);
  return found == kernel.remarks.end() ? nullptr : &*found;
}

Verdict quoting(std::string_view kind, const Remark* remark) {
  return remark == nullptr ? Verdict() : Bottleneck{kind, remark->text, remark->fix, remark->anchor()};
}

const Remark* find_declined(const KernelReport& kernel, std::string_view topic) {
  return find_remark(kernel,
                     [&](const Remark& each) { return each.kind != Remark::Kind::Decided && each.topic == topic; });
}

bool multiplies(const KernelReport& kernel) {
  return find_remark(kernel, [](const Remark& each) { return each.topic == "dot"; }) != nullptr;
}

Verdict scattered(const Explanation&, const KernelReport& kernel) {
  return quoting("uncoalesced", find_remark(kernel, [](const Remark& each) {
                   return each.topic == "coalescing" && figure(each, "is_costly") != 0;
                 }));
}

Verdict serial(const Explanation&, const KernelReport& kernel) {
  return quoting("serial", find_declined(kernel, "serial"));
}

Verdict spilling(const Explanation&, const KernelReport& kernel) {
  if (!kernel.resources || kernel.resources->spilled_bytes < least_costly_spill) return {};
  Bottleneck result{"spills",
                    fmt::format("each thread spills {} bytes of registers to memory", kernel.resources->spilled_bytes),
                    fmt::format("use smaller blocks{}", kernel.threads < 256 ? ", or more `warps`" : "")};
  const Remark* largest = find_largest(kernel.remarks, "registers");
  if (largest == nullptr) return result;
  result.text += ", and " + largest->text;
  result.range = largest->anchor();
  return result;
}

Verdict off_tensor_cores(const Explanation& all, const KernelReport& kernel) {
  if (all.work && all.bound().is_memory()) return {};
  return quoting("no-tensor-cores", find_declined(kernel, "tensor-cores"));
}

Verdict other_cliff(const Explanation&, const KernelReport& kernel) {
  return quoting("cliff", find_remark(kernel, [](const Remark& each) { return each.kind == Remark::Kind::Cliff; }));
}

Verdict too_little_work(const Explanation& all, const KernelReport& kernel) {
  if (!all.work || all.work->depends_on_data || all.bound().seconds() >= launch_seconds ||
      &kernel != &all.kernels.front())
    return {};
  return Bottleneck{"launch", "there is less work than it takes to launch a kernel",
                    "do more in each launch, by a batch or a pipeline, or capture the launches in a CUDA graph"};
}

Verdict too_few_programs(const Explanation& all, const KernelReport& kernel) {
  // Of several kernels, a small one may well have little to do.
  const auto fills = [&](const KernelReport& each) {
    return !each.programs || 2 * *each.programs > all.card->multiprocessors;
  };
  if (std::any_of(all.kernels.begin(), all.kernels.end(), fills)) return {};
  return Bottleneck{"few-programs",
                    fmt::format("{} {} most of the {}'s {} multiprocessors idle", *kernel.programs,
                                *kernel.programs == 1 ? "program leaves" : "programs leave", all.card->driver_name,
                                all.card->multiprocessors),
                    "use smaller blocks in the `grid`, or move a loop's axis into it"};
}

Verdict not_pipelined(const Explanation&, const KernelReport& kernel) {
  return quoting("not-pipelined", find_declined(kernel, "pipeline"));
}

/// Only where writing the tensor between two calls, and reading it back, is a quarter of all the traffic.
Verdict unfused(const Explanation& all, const KernelReport&) {
  if (!all.fusion || !all.work || !all.bound().is_memory()) return {};
  const Remark* largest = find_largest(all.fusion->remarks, "bytes");
  const bool matters = largest != nullptr && 8 * static_cast<double>(figure(*largest, "bytes")) >= all.work->bytes;
  return matters ? quoting("unfused", largest) : Verdict();
}

Verdict misaligned(const Explanation&, const KernelReport& kernel) {
  if (!kernel.is_fallback) return {};
  return Bottleneck{"fallback", "these arguments fail the fast variant's guards, so a slower variant runs",
                    "pad each row to a multiple of 16 bytes, and keep sizes and strides below 2^31"};
}

/// A product hides latency with its own stages, but other kernels need many warps.
Verdict few_warps(const Explanation&, const KernelReport& kernel) {
  const Occupancy& occupancy = kernel.occupancy;
  if (multiplies(kernel) || 4 * occupancy.warps >= occupancy.most_warps) return {};
  return Bottleneck{"occupancy",
                    fmt::format("a multiprocessor runs only {} warps of {}, for want of {}, which hides little latency",
                                occupancy.warps, occupancy.most_warps, occupancy.limit),
                    "use smaller blocks, or more `warps`"};
}

Bottleneck hardware_limit(const Explanation& all) {
  const bool has_product = std::any_of(all.kernels.begin(), all.kernels.end(), multiplies);
  const std::string opening = "nothing that tilec can see holds it back, so ";
  if (!all.work) {
    return {
        has_product ? "compute" : "memory",
        opening + (has_product ? "the rate of the tensor cores, if every size is large" : "the bandwidth of memory")};
  }
  if (all.bound().is_memory())
    return {"memory", opening + "the bandwidth of memory",
            "move fewer bytes, by narrower types or by fusing in a pipeline"};
  return {"compute", opening + (has_product ? "the rate of the tensor cores" : "the rate of arithmetic")};
}

/// Those that cost the most come first.
constexpr Verdict (*suspects[])(const Explanation&, const KernelReport&) = {
    serial,           scattered,     spilling, off_tensor_cores, other_cliff, too_little_work,
    too_few_programs, not_pipelined, unfused,  misaligned,       few_warps,
};

}  // namespace

Bottleneck find_bottleneck(const Explanation& explanation) {
  for (const auto suspect : suspects) {
    for (const KernelReport& kernel : explanation.kernels) {
      if (Verdict verdict = suspect(explanation, kernel)) return std::move(*verdict);
    }
  }
  return hardware_limit(explanation);
}

}  // namespace tile::explain
