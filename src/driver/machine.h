// The three things that tilec itself runs kernels on: the GPU, the emulator and the interpreter.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string_view>

#include "driver/host_tensor.h"
#include "driver/toolchain.h"
#include "driver/unit.h"
#include "emit/code.h"
#include "tile/emulator/emulator.h"
#include "tile/launch/cuda_driver.h"
#include "tile/launch/execute.h"

namespace tile {

namespace interp {
class Interpreter;
}

enum class Place : uint8_t { Gpu, Emulator, Interpreter };

inline constexpr std::string_view place_names[] = {"gpu", "emulator", "interpreter"};

/// A plan and the means to run it. Kernels are compiled when a launch first needs them.
class Machine : public Backend {
 public:
  /// Compiles these kernels now, together, which is quicker than one at a time.
  virtual Status prepare(const std::set<int>& kernels) = 0;

  /// Launches on host data, copying it to the GPU and back if need be, and waits. `request.arguments` is ignored.
  virtual Status run(Request request, HostValues& values) {
    const std::vector<Argument> arguments = arguments_of(values);
    request.arguments = arguments;
    return launch(request);
  }
};

/// Each may be empty, and may be called from several threads at once.
struct MachineHooks {
  std::function<void(std::string_view)> print;  ///< What kernels print, except on the GPU, which uses stdout.
  std::function<void(const emulator::Counters&)> counted;  ///< After each kernel that the emulator runs.
};

/// The GPU that tilec uses: the current one, or else the first.
Status find_gpu(cuda::DeviceInfo& info);

/// The newest target that a GPU of compute capability `sm` runs, or else the oldest.
Target native_target(int sm);

// What each is given must outlive the machine.
Status open_gpu(const emit::Code& code, std::unique_ptr<Machine>& machine);
Status open_emulator(const emit::Code& code, MachineHooks hooks, std::unique_ptr<Machine>& machine,
                     Workload workload = Workload::Large);
std::unique_ptr<Machine> open_interpreter(Unit& unit, const Outline& outline, MachineHooks hooks);

/// Runs the outline's plan on an interpreter that the caller can question afterwards. Warnings and errors go to `unit`,
/// or to `findings`.
Status interpret(Unit& unit, const Outline& outline, const Request& request, interp::Interpreter& interpreter);
Status interpret(Diagnostics& findings, const Outline& outline, const Request& request,
                 interp::Interpreter& interpreter);

}  // namespace tile
