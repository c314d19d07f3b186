// Launches on the emulator, with host memory.
#include "tile/launch/emulator_backend.h"

#include <cstdlib>

#include "tile/core/elements.h"
#include "tile/core/footprint.h"
#include "tile/launch/host_queue.h"
#include "tile/launch/kernel_launches.h"

namespace tile {
namespace {

emulator::Region region_of(const Argument& tensor, const Param& param) {
  const ByteRange range = byte_offsets(tensor);
  emulator::Region region{param.name, static_cast<const char*>(tensor.data) + range.begin, range.size(), param.is_mut};
  if (tensor.rank == 0 || (param.strided && bit_width(tensor.dtype) == 4)) return region;
  const int outer_rank = param.strided ? tensor.rank : tensor.rank - 1;
  region.element_bytes = byte_size(tensor.dtype, param.strided ? 1 : tensor.shape[outer_rank]);
  for (int axis = 0; axis < outer_rank; ++axis) {
    if (tensor.shape[axis] == 1) continue;
    region.axes.push_back({tensor.shape[axis], byte_size(tensor.dtype, std::abs(tensor.strides[axis]))});
  }
  return region;
}

std::vector<emulator::Region> regions_of(const BoundArguments& bound) {
  static const Param workspace{"workspace", ParamKind::Tensor, DType::U8, {}, /*is_mut=*/true};
  const std::vector<Param>& params = bound.signature().params;
  std::vector<emulator::Region> regions;
  for (size_t index = 0; index < bound.arguments().size(); ++index) {
    if (bound[index].has_elements())
      regions.push_back(region_of(bound[index], index < params.size() ? params[index] : workspace));
  }
  return regions;
}

class EmulatorQueue final : public HostQueue {
 public:
  explicit EmulatorQueue(const EmulatorBackend::Hooks& hooks) : hooks_(hooks) {}

  Status run(const plan::KernelStep& step, const BoundArguments& arguments) override {
    return for_each_launch(step.call, arguments, [&](unsigned blocks, void** values) -> Status {
      emulator::Entry entry = nullptr;
      TILE_TRY(hooks_.load(step.kernel, entry));
      emulator::Outcome outcome = emulator::run(
          {entry, blocks, step.call.threads, step.call.shared_bytes, values, regions_of(arguments), hooks_.count});
      hooks_.observe(step.kernel, outcome);
      if (outcome.ok()) return {};
      return {Status::Code::Failed, concat(arguments.signature().name, ": ", outcome.error)};
    });
  }

 private:
  const EmulatorBackend::Hooks& hooks_;
};

}  // namespace

Status EmulatorBackend::launch(const Request& request) {
  EmulatorQueue queue(hooks_);
  return execute(plan_, request, queue);
}

}  // namespace tile
