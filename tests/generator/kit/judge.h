// Holds trials in a child process, so that a crash, a hang or a broken GPU context is one more verdict.
#pragma once

#include "generator/kit/trial.h"

namespace tile::generator {

/// As `judge_here`. The calling process must not have used the GPU.
std::vector<Verdict> judge(const std::vector<Case>& cases, const SessionOptions& options);

}  // namespace tile::generator
