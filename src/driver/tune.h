// Tunes a kernel or a pipeline ahead of time, for one set of arguments.
#pragma once

#include <string>
#include <vector>

#include "driver/inputs.h"
#include "driver/session.h"
#include "roofline/work.h"
#include "tile/launch/tuning/trials.h"

namespace tile {

struct TuneOptions {
  Filling filling;
  size_t shard = 0;  ///< Besides the default, only every `shards`-th candidate is tried, from this one.
  size_t shards = 1;
  tuning::Progress progress = [](std::string_view, size_t, size_t) {};
};

struct TuneReport {
  struct Kernel {
    tuning::Result result;  ///< Its trials are in the candidates' order, so the default's is first.
    roofline::Work work;
  };
  std::vector<Kernel> kernels;  ///< For a pipeline, one for each kernel and bucket that it calls.
  std::string checked;          ///< What the results were compared with.
  std::vector<std::string> notes;
};

/// Tries the candidates and their neighbours. Each must match the interpreter at small sizes, and then the first that
/// did at the real ones. A wrong result goes in the report; the Status is for what stops tuning.
Status tune(Unit& unit, const SessionOptions& where, const Inputs& inputs, const TuneOptions& options,
            TuneReport& report);

}  // namespace tile
