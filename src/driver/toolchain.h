// The outside compilers that turn generated CUDA into something that runs: NVRTC, and the host's C++ compiler.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "emit/code.h"
#include "tile/core/status.h"

namespace tile {

/// Safe from many threads.
class Toolchain {
 public:
  virtual ~Toolchain() = default;

  /// Differs whenever the output for one source could: the compiler, its flags, and the runtime's headers.
  virtual std::string identity() const = 0;

  /// Builds an image in which each kernel is found under its name. Throws InternalError if the code is rejected.
  virtual Status compile(const std::vector<emit::Kernel>& kernels, std::string& image) const = 0;
};

enum class GpuImage : uint8_t { Ptx, Cubin };

Status open_nvrtc(int sm, GpuImage image, std::unique_ptr<Toolchain>& toolchain);

/// Compiles a whole CUDA file, which may include "tile/device/device.h".
Status compile_with_nvrtc(const std::string& source, int sm, GpuImage kind, std::string& image);

/// Optimising a kernel for the emulator takes longer than running it on a small one.
enum class Workload : uint8_t { Small, Large };

/// Makes shared objects for the emulator, with `$TILE_CXX` or else the first C++ compiler on PATH. A kernel's symbol
/// has "_entry" after its name.
Status open_host_compiler(Workload workload, std::unique_ptr<Toolchain>& toolchain);

}  // namespace tile
