// Runs one pipeline on made-up data, fused or not, and measures what it did.
#pragma once

#include <string>
#include <vector>

#include "driver/inputs.h"
#include "driver/session.h"

namespace tile::testing {

struct Ran {
  HostValues values;
  std::string route;
  size_t launches = 0;
  size_t workspace = 0;  ///< In bytes, for the pipeline's temps.
  int64_t bytes = 0;     ///< Loaded from and stored to global memory, on the emulator.
};

struct RunOptions {
  Place place = Place::Interpreter;
  bool fuses = true;
  Sizes sizes;
  std::vector<sema::Binding> narrowing;
};

/// Fails the test if the pipeline does not run.
Ran run_pipeline(Unit& unit, const std::string& name, const RunOptions& options);

/// Whether the tensors hold the same bytes, guards included.
bool have_same_bits(const Ran& a, const Ran& b);

/// The unit's fused outline, after a check that it has no error.
const Outline& fused_outline(Unit& unit);

const fuse::Record& record_of(Unit& unit, const std::string& name);

}  // namespace tile::testing
