// What measuring needs of a device: spare memory, copies, and a clock.
#pragma once

#include <set>
#include <vector>

#include "tile/launch/execute.h"

namespace tile::tuning {

/// Its work goes on the queue that opened it, after what is there. When it goes, it waits and frees what it took.
class Workbench {
 public:
  Workbench(const plan::Plan& plan, Queue& queue) : plan_(plan), queue_(queue) {}
  virtual ~Workbench() = default;
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;

  /// Builds these kernels together, where they are built on demand.
  virtual Status prepare(const std::set<int>& kernels) = 0;

  /// `memory` is aligned to `workspace_alignment`.
  virtual Status allocate(size_t bytes, void*& memory) = 0;
  virtual Status copy(void* to, const void* from, size_t bytes) = 0;

  /// Waits for it to arrive.
  virtual Status download(void* host, const void* from, size_t bytes) = 0;

  /// Queues a run of `variant` that starts with a cold cache.
  Status time(const plan::Variant& variant, const BoundArguments& arguments) {
    TILE_TRY(start_clock());
    Status status = execute_variant(plan_, variant, arguments, queue_);
    TILE_TRY(stop_clock());
    return status;
  }

  /// Waits, and gives the time of each run since the last call: microseconds on a GPU, and a count on the emulator.
  virtual Status take_times(std::vector<double>& times) = 0;

  /// Whether a run always takes the same time, so that one is enough.
  virtual bool is_exact() const = 0;

 protected:
  virtual Status start_clock() = 0;
  virtual Status stop_clock() = 0;

 private:
  const plan::Plan& plan_;
  Queue& queue_;
};

}  // namespace tile::tuning
