// Runs a CUDA kernel on the host, and fails on anything that a GPU might get wrong only sometimes.
//
// Blocks run one after another, and each thread is a fiber. It is an error to access memory out of range or misaligned,
// to write memory that is read-only or between a view's rows, to race with another thread of the block, to touch the
// target of a copy or the operands of a product before waiting for it, and for threads to wait in different places or
// for ever. Shared memory starts as 0xff bytes, which make NaN in every float type.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "tile/core/boxed_tensor.h"
#include "tile/emulator/services.h"

namespace tile::emulator {

/// Global memory that a kernel may use.
struct Region {
  struct Axis {
    int64_t extent = 1;
    int64_t stride_bytes = 0;
  };

  std::string name;
  const void* begin = nullptr;  ///< The lowest address.
  int64_t bytes = 0;            ///< Loads may touch all of these.
  bool writable = false;
  /// For a view with gaps, stores may touch only `element_bytes` bytes at each point of `axes`. No axes means no gaps.
  std::vector<Axis> axes;
  int64_t element_bytes = 1;
};

struct Launch {
  Entry entry = nullptr;
  int64_t blocks = 1;
  int threads = 32;  ///< A multiple of 32, up to 1024.
  int shared_bytes = 0;
  void** arguments = nullptr;
  std::vector<Region> regions;
  bool count = false;  ///< Whether to fill in the outcome's counters, which takes longer.
};

/// The traffic of one kind of access. A request is one instruction of one warp: the accesses that its lanes make at
/// one line of the kernel, the same number of times since the warp last met.
struct Traffic {
  int64_t requests = 0;
  int64_t bytes = 0;
  int64_t transactions = 0;            ///< 32-byte sectors of global memory, or wavefronts of shared memory.
  std::array<int64_t, 17> by_width{};  ///< How many accesses of single threads had each size in bytes.
};

struct Counters {
  Traffic global_loads;             ///< With the sources of asynchronous copies.
  Traffic global_stores;            ///< With atomics.
  Traffic shared_loads;             ///< With `load_matrices`, as 16 bytes a row.
  Traffic shared_stores;            ///< With atomics, and the targets of asynchronous copies.
  int64_t bank_conflicts = 0;       ///< Wavefronts beyond the fewest that each request could have taken.
  std::vector<int> conflict_lines;  ///< The lines of the kernel that had them, in order.
  int64_t matrix_loads = 0;         ///< These three count once for a warp.
  int64_t mma = 0;
  int64_t shuffles = 0;
  int64_t barriers = 0;   ///< Once for a block.
  int64_t group_mma = 0;  ///< Once for a warpgroup.
  int64_t box_loads = 0;  ///< Each of these is one request of global traffic too.
  int64_t box_stores = 0;
};

struct Outcome {
  std::string error;    ///< The first error, with the block, the thread and the line of the kernel. Empty if none.
  std::string printed;  ///< What the kernel printed.
  Counters counters;

  bool ok() const { return error.empty(); }
};

/// The argument for a kernel's `TensorMap` parameter.
device::TensorMap make_tensor_map(const BoxedTensor& tensor);

/// Returns when the grid has finished or failed. Several host threads may run grids at once.
Outcome run(const Launch& launch);

}  // namespace tile::emulator
