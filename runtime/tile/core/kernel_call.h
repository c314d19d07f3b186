// How to call one generated `__global__` function.
#pragma once

#include <vector>

#include "tile/core/expr.h"

namespace tile {

struct KernelArg {
  enum class Kind : uint8_t {
    Pointer,       ///< The base of parameter `param`; null if it was left out.
    Scalar,        ///< Scalar parameter `param`, in its own type.
    Int32,         ///< `value`, which the guards keep in range.
    Int64,         ///< `value`.
    FirstProgram,  ///< An int64: the number of the program that this launch's thread block 0 runs.
  };
  Kind kind = Kind::Pointer;
  int param = 0;
  Expr value;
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
};

}  // namespace tile
