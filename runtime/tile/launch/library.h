// What a generated `.cu` file needs of the runtime: it hands over its plan table and its kernels, and gets launches.
// A CUDA compiler builds it for the GPU, and a host compiler for the emulator.
#pragma once

#include <initializer_list>

#include "tile/core/arguments.h"
#include "tile/core/status.h"
#include "tile/device/types.h"
#include "tile/emulator/services.h"
#include "tile/launch/stream.h"

namespace tile {

class Library {
 public:
  /// Gives the driver's function for a `__global__` function in the current context, or null if it has no code there.
  using FindFunction = void* (*)(const void* kernel);

  /// `kernels` lists those of each plan in turn. The result is never destroyed, so a launch is safe at any time.
  static const Library& for_gpu(const char* plan_table, std::initializer_list<const void*> kernels, FindFunction find);
  static const Library& for_emulator(const char* plan_table, std::initializer_list<emulator::Entry> kernels);

  virtual ~Library() = default;
  virtual Status launch(int entry, std::initializer_list<Argument> arguments, const Stream& stream) const = 0;
};

}  // namespace tile

#if TILE_ON_GPU

namespace tile {

inline void* find_linked_function(const void* kernel) {
  cudaFunction_t function = nullptr;
  if (cudaGetFuncBySymbol(&function, kernel) == cudaSuccess) return function;
  cudaGetLastError();  // It is not the program's error, so the program must not find it later.
  return nullptr;
}

}  // namespace tile

#define TILE_KERNEL(kernel) reinterpret_cast<const void*>(kernel)
#define TILE_LIBRARY(table, ...) ::tile::Library::for_gpu(table, __VA_ARGS__, ::tile::find_linked_function)
#else
#define TILE_KERNEL(kernel) ::tile::emulator::enter<kernel>
#define TILE_LIBRARY(table, ...) ::tile::Library::for_emulator(table, __VA_ARGS__)
#endif
