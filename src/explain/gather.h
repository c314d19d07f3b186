// Compiles what a launch would run, and collects what the compiler said of it.
#pragma once

#include <vector>

#include "driver/inputs.h"
#include "driver/unit.h"
#include "explain/explanation.h"

namespace tile::explain {

struct Question {
  const Inputs& inputs;

  /// Whether `inputs` gives sizes. If so, the answer is for what an untuned launch on `card` would pick. If not, it is
  /// for the fast variant of each kernel's first candidate, in its largest size class.
  bool has_sizes = false;

  std::vector<sema::Binding> narrowing;  ///< As in `SessionOptions`.
  const Card& card;
  bool debug = false;
  bool asks_ptxas = true;
};

/// If it fails for an error in the source, that is in the unit's diagnostics.
Status gather(Unit& unit, const Outline& outline, const Question& question, Explanation& explanation);

}  // namespace tile::explain
