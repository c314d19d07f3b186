// Runs kernels that NVRTC compiles on the GPU.
#include <map>

#include "driver/kernel_store.h"
#include "driver/machine.h"
#include "tile/core/concat.h"
#include "tile/launch/gpu_backend.h"

namespace tile {
namespace {

const cuda::Driver& driver() { return cuda::Driver::system(); }

/// Host tensors' storage, copied whole to the device, so that alignment and guard bytes carry over.
class Mirror {
 public:
  Status upload(HostTensor& tensor, Argument& argument) {
    const std::span<char> host = tensor.storage();
    void* device = nullptr;
    TILE_TRY(
        driver().check(driver().allocate(&device, host.size()), concat("allocate ", host.size(), " bytes on the GPU")));
    copies_.emplace_back(host, DeviceMemory(device, driver().free));
    argument.data = static_cast<char*>(device) + (static_cast<char*>(argument.data) - host.data());
    return driver().check(driver().copy(device, host.data(), host.size()), "copy to the GPU");
  }

  Status download() const {
    for (const auto& [host, device] : copies_) {
      TILE_TRY(driver().check(driver().copy(host.data(), device.get(), host.size()), "copy from the GPU"));
    }
    return {};
  }

 private:
  using DeviceMemory = std::unique_ptr<void, cuda::Result (*)(void*)>;
  std::vector<std::pair<std::span<char>, DeviceMemory>> copies_;
};

class GpuMachine final : public Machine, KernelLoader {
 public:
  GpuMachine(const emit::Code& code, std::unique_ptr<Toolchain> nvrtc)
      : store_(code.kernels, std::move(nvrtc)), backend_(code.plan, *this) {}

  Status prepare(const std::set<int>& kernels) override { return store_.prepare(kernels); }
  Status launch(const Request& request) override { return backend_.launch(request); }

  Status run(Request request, HostValues& values) override {
    cuda::DeviceScope scope(driver());
    TILE_TRY(scope.enter(-1));
    Mirror mirror;
    std::vector<Argument> arguments = arguments_of(values);
    for (size_t index = 0; index < values.size(); ++index) {
      if (auto* tensor = std::get_if<HostTensor>(&values[index])) TILE_TRY(mirror.upload(*tensor, arguments[index]));
      if (const auto* same = std::get_if<SameTensor>(&values[index])) arguments[index] = arguments[same->argument];
    }
    request.arguments = arguments;
    TILE_TRY(launch(request));
    TILE_TRY(driver().check(driver().synchronize(request.stream.handle), "finish the kernel"));
    return mirror.download();
  }

 private:
  bool is_real(size_t) override { return true; }

  /// Modules stay loaded, since a queued launch or a captured graph may outlive the machine.
  Status load(size_t, int kernel, cuda::Function& function) override {
    KernelStore::Binary binary;
    TILE_TRY(store_.get(kernel, binary));
    cuda::Context context = nullptr;
    unsigned long long context_id = 0;
    driver().current_context(&context);
    driver().context_id(context, &context_id);
    cuda::Module& module = modules_[{context_id, binary.image.get()}];
    if (module == nullptr)
      TILE_TRY(driver().check(driver().load_module(&module, binary.image->c_str()), "load the compiled kernels"));
    return driver().check(driver().module_function(&function, module, binary.name.c_str()), "find " + binary.name);
  }

  KernelStore store_;
  GpuBackend backend_;
  std::map<std::pair<unsigned long long, const std::string*>, cuda::Module> modules_;
};

}  // namespace

Status find_gpu(cuda::DeviceInfo& info) {
  TILE_TRY(driver().availability);
  cuda::DeviceScope scope(driver());
  TILE_TRY(scope.enter(-1));
  return cuda::describe_device(driver(), scope.device(), info);
}

Target native_target(int sm) {
  Target native = all_targets[0];
  for (const Target& target : all_targets) native = target.runs_on(sm) ? target : native;
  return native;
}

Status open_gpu(const emit::Code& code, std::unique_ptr<Machine>& machine) {
  cuda::DeviceInfo gpu;
  TILE_TRY(find_gpu(gpu));
  if (!Target{code.plan.sm}.runs_on(gpu.sm)) {
    return {Status::Code::Unavailable,
            concat("the ", gpu.name, " is sm_", gpu.sm, ", and cannot run code for sm_", code.plan.sm)};
  }
  std::unique_ptr<Toolchain> nvrtc;
  TILE_TRY(open_nvrtc(code.plan.sm, gpu.sm == code.plan.sm ? GpuImage::Cubin : GpuImage::Ptx, nvrtc));
  machine = std::make_unique<GpuMachine>(code, std::move(nvrtc));
  return {};
}

}  // namespace tile
