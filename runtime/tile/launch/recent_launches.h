// Remembers what recent requests came to, so that one which comes again needs no checks, choices or tensor maps.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <vector>

#include "tile/core/kernel_call.h"
#include "tile/launch/cuda_driver.h"
#include "tile/launch/execute.h"

namespace tile {

/// All that the driver takes for one launch, but for the stream.
struct DriverLaunch {
  cuda::Function function = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
  std::vector<uint64_t> values;
  std::vector<void*> addresses;  ///< Into `values`.

  void assign(cuda::Function kernel, unsigned block_count, const KernelCall& call, void** arguments);
};

/// A request that came to one launch and nothing else, and what that relied on besides the request.
struct RecentLaunch {
  std::vector<uint64_t> request;  ///< Empty if there is none.
  unsigned long long context = 0;
  uint64_t tunings = 0;  ///< How often candidates had been measured by then.
  int device = 0;
  size_t resident_argument = 0;  ///< One that was on that device.
  DriverLaunch launch;
};

/// Safe from many threads, and none waits for another.
class RecentLaunches {
  struct Slot {
    uint64_t last_hash = 0;  ///< Of the last request that came here.
    std::atomic<bool> is_held = false;
    RecentLaunch launch;
  };

 public:
  /// The place for one request, which this thread has to itself for as long as this lives.
  class Place {
   public:
    /// `may_tune` is what `request.tune` comes to.
    Place(RecentLaunches& all, const Request& request, bool may_tune);
    ~Place() {
      if (slot_ != nullptr) slot_->is_held.store(false, std::memory_order_release);
    }
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;

    /// What the same request came to before, or null.
    RecentLaunch* known() const { return is_known_ ? &slot_->launch : nullptr; }

    /// Empties the place. Gives where to write the launch, or null if the request has not yet shown that it repeats.
    RecentLaunch* vacate();

    /// Makes what was written there known.
    void keep();

   private:
    const Request& request_;
    bool may_tune_;
    Slot* slot_ = nullptr;
    bool is_known_ = false;
    bool repeats_ = false;
  };

 private:
  static constexpr int slot_bits = 8;
  std::array<Slot, size_t{1} << slot_bits> slots_;
};

}  // namespace tile
