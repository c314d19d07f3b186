// Measures on a GPU.
#include "tile/launch/tuning/gpu_workbench.h"

#include "tile/core/concat.h"

namespace tile::tuning {
namespace {

// Reading evicts as well as writing does, and leaves no dirty lines for the timed kernel to write back. The run is also
// long enough for the host to queue what follows, so no launch overhead falls between the events.
constexpr unsigned eviction_threads = 256;
constexpr size_t eviction_block_bytes = size_t{eviction_threads} * 16;
constexpr size_t eviction_caches = 4;
constexpr char eviction_ptx[] = R"(
.version 6.3
.target sm_75
.address_size 64
.visible .entry evict(.param .u64 memory) {
  .reg .u32 %block, %thread, %word<4>;
  .reg .u64 %address;
  ld.param.u64 %address, [memory];
  cvta.to.global.u64 %address, %address;
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.wide.u32 %address, %block, 4096, %address;
  mad.wide.u32 %address, %thread, 16, %address;
  ld.volatile.global.v4.u32 {%word0, %word1, %word2, %word3}, [%address];
  ret;
})";

class GpuWorkbench final : public Workbench {
 public:
  GpuWorkbench(const plan::Plan& plan, Queue& queue, const cuda::Driver& driver, const cuda::DeviceInfo& device,
               KernelLoader& loader, CUstream_st* stream)
      : Workbench(plan, queue),
        driver_(driver),
        relaxed_(driver),
        loader_(loader),
        stream_(stream),
        eviction_blocks_(eviction_caches * static_cast<size_t>(device.cache_bytes) / eviction_block_bytes + 1) {}

  ~GpuWorkbench() override {
    driver_.synchronize(stream_);
    for (void* memory : allocations_) driver_.free(memory);
    for (cuda::Event event : events_) driver_.destroy_event(event);
    if (module_ != nullptr) driver_.unload_module(module_);
  }

  Status prepare(const std::set<int>& kernels) override { return loader_.prepare(kernels); }

  Status allocate(size_t bytes, void*& memory) override {
    TILE_TRY(driver_.check(driver_.allocate(&memory, bytes), concat("allocate ", bytes, " bytes on the GPU")));
    allocations_.push_back(memory);
    return {};
  }

  Status copy(void* to, const void* from, size_t bytes) override {
    return driver_.check(driver_.copy_async(to, from, bytes, stream_), "copy an argument");
  }

  Status download(void* host, const void* from, size_t bytes) override {
    TILE_TRY(copy(host, from, bytes));
    return wait();
  }

  Status take_times(std::vector<double>& times) override {
    TILE_TRY(wait());
    times.clear();
    for (size_t first = 0; first + 1 < recorded_; first += 2) {
      float milliseconds = 0;
      TILE_TRY(driver_.check(driver_.elapsed_time(&milliseconds, events_[first], events_[first + 1]), "read a time"));
      times.push_back(1e3 * milliseconds);
    }
    recorded_ = 0;
    return {};
  }

  bool is_exact() const override { return false; }

 private:
  Status wait() const { return driver_.check(driver_.synchronize(stream_), "finish a trial"); }

  Status start_clock() override {
    TILE_TRY(evict());
    return record();
  }

  Status stop_clock() override { return record(); }

  Status record() {
    if (recorded_ == events_.size()) {
      cuda::Event event = nullptr;
      TILE_TRY(driver_.check(driver_.create_event(&event, 0), "make an event"));
      events_.push_back(event);
    }
    return driver_.check(driver_.record_event(events_[recorded_++], stream_), "record an event");
  }

  Status evict() {
    constexpr std::string_view action = "empty the L2 cache";
    if (evict_ == nullptr) {
      TILE_TRY(allocate(eviction_blocks_ * eviction_block_bytes, evicting_));
      TILE_TRY(driver_.check(driver_.load_module(&module_, eviction_ptx), action));
      TILE_TRY(driver_.check(driver_.module_function(&evict_, module_, "evict"), action));
    }
    void* arguments[] = {&evicting_};
    const auto blocks = static_cast<unsigned>(eviction_blocks_);
    return driver_.check(driver_.launch(evict_, blocks, 1, 1, eviction_threads, 1, 1, 0, stream_, arguments, nullptr),
                         action);
  }

  const cuda::Driver& driver_;
  cuda::RelaxedCapture relaxed_;  // Or waiting here would end another thread's capture.
  KernelLoader& loader_;
  CUstream_st* stream_;
  size_t eviction_blocks_;
  void* evicting_ = nullptr;
  cuda::Module module_ = nullptr;
  cuda::Function evict_ = nullptr;
  std::vector<void*> allocations_;
  std::vector<cuda::Event> events_;
  size_t recorded_ = 0;
};

}  // namespace

std::unique_ptr<Workbench> open_gpu_workbench(const plan::Plan& plan, Queue& queue, const cuda::Driver& driver,
                                              const cuda::DeviceInfo& device, KernelLoader& loader,
                                              CUstream_st* stream) {
  return std::make_unique<GpuWorkbench>(plan, queue, driver, device, loader, stream);
}

}  // namespace tile::tuning
