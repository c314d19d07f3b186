// Runs the kernels that were compiled into the program.
#include "tile/launch/library.h"

#include <algorithm>
#include <cstdio>

#include "tile/core/concat.h"
#include "tile/core/plan_text.h"
#include "tile/launch/emulator_backend.h"
#include "tile/launch/gpu_backend.h"

namespace tile {
namespace {

template <class Kernel>
class LinkedLibrary : public Library {
 public:
  LinkedLibrary(const char* plan_table, std::initializer_list<Kernel> kernels)
      : status_(plan::from_text(plan_table, plans_)), kernels_(kernels) {}

  Status launch(int entry, std::initializer_list<Argument> arguments, const Stream& stream) const override {
    return status_.ok() ? backend_->launch({entry, {arguments.begin(), arguments.size()}, stream}) : status_;
  }

 protected:
  Kernel kernel_at(size_t plan, size_t index) const {
    while (plan-- > 0) index += plans_[plan].kernels.size();
    return kernels_[index];
  }

  std::vector<plan::Plan> plans_;
  Status status_;
  std::vector<Kernel> kernels_;
  std::unique_ptr<Backend> backend_;
};

class GpuLibrary final : public LinkedLibrary<const void*>, KernelLoader {
 public:
  GpuLibrary(const char* plan_table, std::initializer_list<const void*> kernels, FindFunction find)
      : LinkedLibrary(plan_table, kernels), find_(find) {
    backend_ = std::make_unique<GpuBackend>(plans_, static_cast<KernelLoader&>(*this));
  }

 private:
  /// A stub allows one thread, and no real kernel has fewer than a warp.
  bool is_real(size_t plan) override {
    if (plans_[plan].kernels.empty()) return true;
    cuda::Function function = nullptr;
    int threads = 0;
    return load(plan, 0, function).ok() &&
           cuda::Driver::system().function_attribute(&threads, cuda::FunctionAttribute::MaxThreads, function) == 0 &&
           threads > 1;
  }

  Status load(size_t plan, int kernel, cuda::Function& function) override {
    function = static_cast<cuda::Function>(find_(kernel_at(plan, kernel)));
    if (function != nullptr) return {};
    return {Status::Code::Unavailable, concat("CUDA cannot load the kernel ", plans_[plan].kernels[kernel])};
  }

  FindFunction find_;
};

/// It runs the newest architecture's plan, which is the last.
class EmulatedLibrary final : public LinkedLibrary<emulator::Entry> {
 public:
  EmulatedLibrary(const char* plan_table, std::initializer_list<emulator::Entry> kernels)
      : LinkedLibrary(plan_table, kernels) {
    if (!status_.ok()) return;
    const auto load = [this](int kernel, emulator::Entry& entry) {
      entry = kernel_at(plans_.size() - 1, kernel);
      return Status();
    };
    const auto print = [](int, emulator::Outcome& outcome) { std::fputs(outcome.printed.c_str(), stdout); };
    backend_ = std::make_unique<EmulatorBackend>(plans_.back(), EmulatorBackend::Hooks{load, print});
  }
};

}  // namespace

const Library& Library::for_gpu(const char* plan_table, std::initializer_list<const void*> kernels, FindFunction find) {
  return *new GpuLibrary(plan_table, kernels, find);
}

const Library& Library::for_emulator(const char* plan_table, std::initializer_list<emulator::Entry> kernels) {
  return *new EmulatedLibrary(plan_table, kernels);
}

}  // namespace tile
