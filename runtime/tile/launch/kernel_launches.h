// Turns a KernelCall into what CUDA takes: a number of thread blocks, and the address of each argument.
#pragma once

#include <algorithm>

#include "tile/core/bind.h"
#include "tile/core/boxed_tensor.h"
#include "tile/core/concat.h"
#include "tile/core/kernel_call.h"
#include "tile/device/types.h"

namespace tile {

inline constexpr int64_t max_thread_blocks = (int64_t{1} << 31) - 1;

inline Status count_programs(const std::vector<Expr>& grid, const BoundArguments& bound, int64_t& programs) {
  bool too_many = false;
  programs = 1;
  for (const Expr& axis : grid) {
    const int64_t extent = bound.integer(axis);
    if (extent <= 0) {
      programs = 0;
      return {};
    }
    too_many |= __builtin_mul_overflow(programs, extent, &programs) || programs > max_extent;
  }
  if (!too_many) return {};
  return {Status::Code::InvalidArgument, concat(bound.signature().name, ": the grid has more than 2^48 programs")};
}

/// How many thread blocks share the programs of a kernel that loops over them.
inline int64_t resident_blocks(const KernelCall& call, int64_t programs, int multiprocessors) {
  const int64_t most = std::min(programs, int64_t{call.resident} * multiprocessors);
  const int64_t rounds = (programs + most - 1) / most;
  return call.in_even_rounds ? (programs + rounds - 1) / rounds : most;
}

inline BoxedTensor boxed_tensor(const KernelArg& arg, const BoundArguments& bound) {
  const TensorMapSpec& spec = arg.map;
  BoxedTensor tensor{bound[arg.param].data, static_cast<int>(spec.axes.size()), spec.element_bytes, spec.swizzle_bytes};
  for (int axis = 0; axis < std::min(tensor.rank, BoxedTensor::max_rank); ++axis) {
    tensor.box[axis] = spec.axes[axis].box;
    tensor.extents[axis] = bound.integer(spec.axes[axis].extent);
    tensor.stride_bytes[axis] = bound.integer(spec.axes[axis].stride) * spec.element_bytes;
  }
  return tensor;
}

/// What a launch needs to know of the device that it is for.
class LaunchTarget {
 public:
  virtual int multiprocessors() const = 0;
  virtual Status make_map(const BoxedTensor& tensor, device::TensorMap& map) = 0;

 protected:
  ~LaunchTarget() = default;
};

/// Calls `launch(unsigned blocks, void** arguments)`, which gives a Status: once, not at all for an empty grid, or
/// several times for one that is larger than CUDA takes.
template <class Launch>
Status for_each_launch(const KernelCall& call, const BoundArguments& bound, LaunchTarget& target,
                       const Launch& launch) {
  int64_t programs = 0;
  TILE_TRY(count_programs(call.grid, bound, programs));
  if (programs == 0) return {};
  if (call.resident > 0) programs = resident_blocks(call, programs, target.multiprocessors());
  const auto is_map = [](const KernelArg& arg) { return arg.kind == KernelArg::Kind::TensorMap; };
  SmallArray<device::TensorMap, 8> maps(std::count_if(call.args.begin(), call.args.end(), is_map));
  device::TensorMap* next_map = maps.data();
  // Each value lies in the low bytes of its slot, which come first on every machine that has CUDA.
  SmallArray<int64_t, 64> slots(call.args.size());
  SmallArray<void*, 64> addresses(call.args.size());
  int64_t unused = 0;
  int64_t* first_program = &unused;
  for (size_t index = 0; index < call.args.size(); ++index) {
    const KernelArg& arg = call.args[index];
    int64_t& slot = slots[index];
    addresses[index] = &slot;
    switch (arg.kind) {
      case KernelArg::Kind::Pointer: slot = reinterpret_cast<intptr_t>(bound[arg.param].data); break;
      case KernelArg::Kind::Scalar: slot = static_cast<int64_t>(bound[arg.param].bits); break;
      case KernelArg::Kind::Int32:
      case KernelArg::Kind::Int64: slot = bound.integer(arg.value); break;
      case KernelArg::Kind::FirstProgram: first_program = &slot; break;
      case KernelArg::Kind::TensorMap:
        TILE_TRY(target.make_map(boxed_tensor(arg, bound), *next_map));
        addresses[index] = next_map++;
        break;
    }
  }
  if (programs > max_thread_blocks && first_program == &unused) {
    return {Status::Code::Failed, concat(bound.signature().name, ": this variant cannot run ", programs, " programs")};
  }
  for (*first_program = 0; *first_program < programs; *first_program += max_thread_blocks) {
    TILE_TRY(launch(static_cast<unsigned>(std::min(programs - *first_program, max_thread_blocks)), addresses.data()));
  }
  return {};
}

}  // namespace tile
