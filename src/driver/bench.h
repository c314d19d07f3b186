// Counts the work of a launch, and times it.
#pragma once

#include <string>
#include <vector>

#include "driver/inputs.h"
#include "driver/session.h"
#include "roofline/roofline.h"

namespace tile {

/// Arguments for the first instance that fits, with shapes and addresses but no memory: enough to check and to count.
class Sketch {
 public:
  Status make(const Outline& outline, const Inputs& inputs, const Filling& filling);

  int instance() const { return instance_; }
  Arguments arguments() const { return arguments_; }

 private:
  int instance_ = 0;
  std::vector<Argument> arguments_;
};

/// Adds up the kernels that a launch would run, each as its first candidate would. It touches no memory.
Status count_launch(Unit& unit, const Outline& outline, const Request& request, roofline::Work& work);

/// Its card's, if it is a known one; or else estimated from the nearest.
roofline::Peaks peaks_of(const cuda::DeviceInfo& device);

struct Timing {
  double seconds = 0;
  std::string variants;  ///< What ran.
};

/// Times what a launch would pick, with all its steps. The session is on the GPU, and has compiled for `values`.
Status time_launch(Session& session, int entry, HostValues& values, Timing& timing);

}  // namespace tile
