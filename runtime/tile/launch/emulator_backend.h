// Launches on the emulator, with host memory.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "tile/emulator/emulator.h"
#include "tile/launch/execute.h"

namespace tile {

class EmulatorBackend final : public Backend {
 public:
  struct Hooks {
    /// Finds the code of a kernel of the plan.
    std::function<Status(int kernel, emulator::Entry& entry)> load;
    /// Sees how each launch of a kernel went, and may add to its error. It is where printed text goes.
    std::function<void(int kernel, emulator::Outcome& outcome)> observe;
    bool count = false;  ///< Whether outcomes have counters.
    /// Hears that these kernels are about to be loaded. It may be empty.
    std::function<Status(const std::set<int>& kernels)> prepare;
  };

  /// `plan` must outlive it.
  EmulatorBackend(const plan::Plan& plan, Hooks hooks);
  ~EmulatorBackend() override;

  /// Returns when the work is done.
  Status launch(const Request& request) override;

 private:
  const plan::Plan& plan_;
  Hooks hooks_;
  std::unique_ptr<tuning::Tuner> tuner_;
};

}  // namespace tile
