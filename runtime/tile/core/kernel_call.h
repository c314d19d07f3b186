// How to call one generated `__global__` function.
#pragma once

#include <vector>

#include "tile/core/expr.h"

namespace tile {

/// How the copy engine sees a tensor. The guards must ensure that its base and strides are multiples of 16 bytes, that
/// strides are from 0 up to 2^40 bytes, and that extents are below 2^31. With an extent of 0 or less, it is empty.
struct TensorMapSpec {
  struct Axis {
    Expr extent;
    Expr stride = 1;  ///< In elements. The innermost is 1.
    int box = 1;      ///< The extent of a box, up to 256.
  };
  int element_bytes = 0;
  int swizzle_bytes = 0;   ///< 0, or 32, 64 or 128 for a box whose rows have that many bytes.
  std::vector<Axis> axes;  ///< Up to 5, innermost first.
};

struct KernelArg {
  enum class Kind : uint8_t {
    Pointer,       ///< The base of parameter `param`; null if it was left out.
    Scalar,        ///< Scalar parameter `param`, in its own type.
    Int32,         ///< `value`, which the guards keep in range.
    Int64,         ///< `value`.
    FirstProgram,  ///< An int64: the number of the program that this launch's thread block 0 runs.
    TensorMap,     ///< `map`, over the memory from the base of parameter `param`.
  };
  Kind kind = Kind::Pointer;
  int param = 0;
  Expr value;
  TensorMapSpec map = {};
};

/// The launch is one-dimensional, with a thread block for each program, and does nothing if there are none. A kernel
/// that takes `FirstProgram` is launched several times if there are more than 2^31 - 1; any other has a guard against
/// it.
struct KernelCall {
  std::vector<Expr> guards;  ///< The code is right only if all of these hold. A general variant has none.
  std::vector<Expr> grid;    ///< The number of programs along each axis, never negative. Their product is launched.
  int threads = 0;
  int shared_bytes = 0;  ///< Dynamic shared memory.
  std::vector<KernelArg> args;
  /// If positive, at most this many thread blocks are launched for each multiprocessor, once, and the kernel loops over
  /// the programs.
  int resident = 0;
  /// The programs take equally long, so the fewest thread blocks that need no more rounds are launched. Those keep in
  /// step, and share more of what they load.
  bool in_even_rounds = false;
  bool starts_early = false;  ///< The kernel begins with `await_earlier_kernel`.
};

}  // namespace tile
