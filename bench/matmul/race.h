// Times several ways of doing one job, fairly.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu.h"

namespace bench {

struct Contender {
  std::string name;
  std::function<void()> launch;  ///< On the queue's stream. It has run before, so it has nothing left to load.
};

/// Each contender's median time in microseconds. They take turns, so that all meet the same clocks and heat. Each run
/// is a CUDA graph, which leaves out the host's time, and starts with a cold L2 cache.
std::vector<double> race(const std::vector<Contender>& contenders, const Queue& queue);

}  // namespace bench
