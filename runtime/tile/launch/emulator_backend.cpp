// Launches on the emulator, with host memory.
#include "tile/launch/emulator_backend.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "tile/core/elements.h"
#include "tile/core/footprint.h"
#include "tile/launch/host_queue.h"
#include "tile/launch/kernel_launches.h"
#include "tile/launch/tuning/tuner.h"

namespace tile {
namespace {

/// The cost model picks as it would for a T4.
constexpr tuning::Capacity emulated_capacity{40, 1024, 64 * 1024};

/// What stands in for a time: the requests and transactions that a launch made. It ranks traffic, and nothing else.
double cost_of(const emulator::Counters& counters, unsigned blocks) {
  int64_t cost = blocks + counters.mma + counters.group_mma + counters.shuffles + counters.barriers;
  for (const emulator::Traffic* traffic :
       {&counters.global_loads, &counters.global_stores, &counters.shared_loads, &counters.shared_stores}) {
    cost += traffic->requests + traffic->transactions;
  }
  return static_cast<double>(cost);
}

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

class EmulatorQueue final : public HostQueue, LaunchTarget {
 public:
  EmulatorQueue(const plan::Plan& plan, const EmulatorBackend::Hooks& hooks, tuning::Tuner& tuner)
      : plan_(plan), hooks_(hooks), tuner_(tuner) {}

  Status run(const plan::KernelStep& step, const BoundArguments& arguments) override {
    return for_each_launch(step.call, arguments, *this, [&](unsigned blocks, void** values) -> Status {
      emulator::Entry entry = nullptr;
      TILE_TRY(hooks_.load(step.kernel, entry));
      emulator::Outcome outcome = emulator::run({entry, blocks, step.call.threads, step.call.shared_bytes, values,
                                                 regions_of(arguments), hooks_.count || cost_.has_value()});
      hooks_.observe(step.kernel, outcome);
      if (cost_) *cost_ += cost_of(outcome.counters, blocks);
      if (outcome.ok()) return {};
      return {Status::Code::Failed, concat(arguments.signature().name, ": ", outcome.error)};
    });
  }

  tuning::Tuner* tuner() override { return &tuner_; }
  std::unique_ptr<tuning::Workbench> open_workbench() override;

 private:
  class Bench;

  /// Few, so that a persistent kernel loops even on a small problem.
  int multiprocessors() const override { return 3; }

  Status make_map(const BoxedTensor& tensor, device::TensorMap& map) override {
    if (const std::string flaw = tensor.find_flaw(); !flaw.empty())
      return {Status::Code::Failed, concat("cannot make a tensor map: ", flaw)};
    map = emulator::make_tensor_map(tensor);
    return {};
  }

  const plan::Plan& plan_;
  const EmulatorBackend::Hooks& hooks_;
  tuning::Tuner& tuner_;
  std::optional<double> cost_;  ///< While the clock runs.
};

class EmulatorQueue::Bench final : public tuning::Workbench {
 public:
  explicit Bench(EmulatorQueue& queue) : Workbench(queue.plan_, queue), host_(queue) {}

  ~Bench() override {
    for (void* memory : allocations_) host_.release(memory);
  }

  Status prepare(const std::set<int>& kernels) override {
    return host_.hooks_.prepare ? host_.hooks_.prepare(kernels) : Status();
  }

  Status allocate(size_t bytes, void*& memory) override {
    TILE_TRY(host_.allocate(bytes, memory));
    allocations_.push_back(memory);
    return {};
  }

  Status copy(void* to, const void* from, size_t bytes) override {
    std::memcpy(to, from, bytes);
    return {};
  }

  Status download(void* host, const void* from, size_t bytes) override { return copy(host, from, bytes); }

  Status take_times(std::vector<double>& times) override {
    times = std::exchange(costs_, {});
    return {};
  }

  bool is_exact() const override { return true; }

 private:
  Status start_clock() override {
    host_.cost_ = 0;
    return {};
  }

  Status stop_clock() override {
    costs_.push_back(std::exchange(host_.cost_, std::nullopt).value_or(0));
    return {};
  }

  EmulatorQueue& host_;
  std::vector<void*> allocations_;
  std::vector<double> costs_;
};

std::unique_ptr<tuning::Workbench> EmulatorQueue::open_workbench() { return std::make_unique<Bench>(*this); }

}  // namespace

EmulatorBackend::EmulatorBackend(const plan::Plan& plan, Hooks hooks)
    : plan_(plan),
      hooks_(std::move(hooks)),
      tuner_(std::make_unique<tuning::Tuner>(plan, std::string(tuning::emulator_name), emulated_capacity)) {}

EmulatorBackend::~EmulatorBackend() = default;

Status EmulatorBackend::launch(const Request& request) {
  EmulatorQueue queue(plan_, hooks_, *tuner_);
  return execute(plan_, request, queue);
}

}  // namespace tile
