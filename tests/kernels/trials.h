// Runs a kernel on the interpreter and as every variant, and compares each result with a plain formula's.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/session.h"

namespace tile::testing {

/// Values in [-1, 1) that `dtype` holds exactly, the same on every run.
HostTensor random_tensor(DType dtype, const std::vector<int64_t>& shape, Placement placement, unsigned seed);

struct Trial {
  std::string name;
  HostValues values;
  size_t output = 0;  ///< Which of `values` to compare.
  std::vector<double> expected;
  double tolerance = 0;  ///< Relative to the expected value's size, or to `floor` if that is larger.
  double floor = 1;
};

/// Runs the first kernel of `path` for each trial, and gives how many different variants that took.
size_t check_trials(const std::string& path, const std::vector<Trial>& trials, const SessionOptions& options);

/// `check_trials` on the interpreter, on the emulator, and on a GPU if there is one.
void check_everywhere(const std::string& path, const std::vector<Trial>& trials, const std::string& arch,
                      size_t least_variants);

/// Runs the first kernel of `unit` once on the emulator, as launch would.
Status emulate(Unit& unit, const std::string& arch, HostValues& values, emulator::Counters* counters = nullptr,
               std::function<void(emit::Kernel&)> edit = {});

}  // namespace tile::testing
