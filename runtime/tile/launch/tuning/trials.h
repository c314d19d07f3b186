// Checks and times variants on one launch's arguments, without touching them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "tile/launch/tuning/results.h"
#include "tile/launch/tuning/workbench.h"

namespace tile::tuning {

/// Hears that `done` of the `total` steps of `stage`, such as "timing", are over.
using Progress = std::function<void(std::string_view stage, size_t done, size_t total)>;

/// Gives a trial for each of `variants`. The first is the reference: another that fails, or leaves other results, gets
/// an error and no time. The rest take turns, and a time is the median of up to 40 runs.
Status run_trials(Workbench& workbench, const BoundArguments& arguments,
                  const std::vector<const plan::Variant*>& variants, std::vector<Trial>& trials,
                  const Progress& progress = {});

}  // namespace tile::tuning
