// The least time that a GPU could take for some work.
#include "roofline/roofline.h"

#include <algorithm>

namespace tile::roofline {

Peaks Peaks::of(const Card& card) {
  Peaks peaks{std::string(card.driver_name), card.gigabytes * 1e9};
  for (int pipe = 0; pipe < pipe_count; ++pipe) peaks.operations[pipe] = card.teraoperations[pipe] * 1e12;
  return peaks;
}

Bound::Bound(const Work& work, const Peaks& peaks) : memory_seconds(work.bytes / peaks.bytes) {
  double tensor_seconds = 0;
  double plain_seconds = 0;
  for (int pipe = 0; pipe < pipe_count; ++pipe) {
    const double rate = peaks.operations[pipe];
    const double operations = work.products[pipe] + work.others[pipe];
    const bool on_tensor_cores = pipe > static_cast<int>(Pipe::F64) && rate > 0;
    (on_tensor_cores ? tensor_seconds : plain_seconds) +=
        operations / (rate > 0 ? rate : peaks.operations[static_cast<int>(Pipe::F32)]);
  }
  compute_seconds = std::max(tensor_seconds, plain_seconds);
}

}  // namespace tile::roofline
