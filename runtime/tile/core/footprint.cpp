// Works out which memory a tensor argument covers.
#include "tile/core/footprint.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace tile {
namespace {

/// A tensor's elements as `lowest` plus multiples of steps, in half bytes so that 4-bit types need no special case.
struct Lattice {
  struct Axis {
    int64_t step;
    int64_t extent;
  };
  int64_t element;
  int64_t lowest = 0;
  int64_t highest = 0;
  Axis axes[max_rank];  ///< Only those longer than 1.
  int rank = 0;

  Lattice(const Argument& tensor, int64_t origin)
      : element(bit_width(tensor.dtype) / 4), lowest(origin), highest(origin) {
    for (int axis = 0; axis < tensor.rank; ++axis) {
      if (tensor.shape[axis] <= 1) continue;
      const int64_t step = tensor.strides[axis] * element;
      (step < 0 ? lowest : highest) += step * (tensor.shape[axis] - 1);
      axes[rank++] = {std::abs(step), tensor.shape[axis]};
    }
  }

  /// Takes the longest steps first, which finds the element in any layout whose axes nest.
  bool covers(int64_t place) const {
    int64_t rest = place - lowest;
    if (rest < 0) return false;
    bool taken[max_rank] = {};
    for (int round = 0; round < rank; ++round) {
      int longest = -1;
      for (int axis = 0; axis < rank; ++axis) {
        if (!taken[axis] && (longest < 0 || axes[axis].step > axes[longest].step)) longest = axis;
      }
      taken[longest] = true;
      const Axis& axis = axes[longest];
      if (axis.step != 0) rest -= std::min(rest / axis.step, axis.extent - 1) * axis.step;
    }
    return rest < element;
  }
};

int64_t half_byte_address(const Argument& tensor) {
  return 2 * (reinterpret_cast<intptr_t>(tensor.data) & ((int64_t{1} << 56) - 1));
}

}  // namespace

bool is_addressable(const Argument& tensor) {
  double reach = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    reach += std::fabs(static_cast<double>(tensor.strides[axis])) * static_cast<double>(tensor.shape[axis] - 1);
  }
  return reach < 0x1p56;
}

ByteRange byte_offsets(const Argument& tensor) {
  if (!tensor.has_elements()) return {};
  const Lattice lattice(tensor, 0);
  return {lattice.lowest >> 1, (lattice.highest + lattice.element + 1) >> 1};
}

bool provably_overlap(const Argument& a, const Argument& b) {
  if (!a.has_elements() || !b.has_elements()) return false;
  const Lattice x(a, half_byte_address(a));
  const Lattice y(b, half_byte_address(b));
  if (x.highest + x.element <= y.lowest || y.highest + y.element <= x.lowest) return false;
  return x.covers(y.lowest) || x.covers(y.highest) || y.covers(x.lowest) || y.covers(x.highest);
}

bool provably_overlaps_itself(const Argument& tensor) {
  if (!tensor.has_elements()) return false;
  const Lattice lattice(tensor, 0);
  for (int i = 0; i < lattice.rank; ++i) {
    const Lattice::Axis& inner = lattice.axes[i];
    if (inner.step == 0) return true;
    for (int j = 0; j < lattice.rank; ++j) {
      const int64_t step = lattice.axes[j].step;
      if (i != j && step >= inner.step && step < inner.step * inner.extent && step % inner.step == 0) return true;
    }
  }
  return false;
}

}  // namespace tile
