// Changes which candidates an outline has: more for `tilec tune` to try, or fewer once it has found the winners.
#pragma once

#include <set>
#include <string>

#include "driver/unit.h"
#include "tile/launch/tuning/results.h"

namespace tile {

/// Keeps the candidates numbered `wanted`, and adds after them their neighbours: where one does not name `warps`, with
/// half and twice the compiler's choice; and likewise, from sm_80 on, with a stage fewer and a stage more. A neighbour
/// that does not fit, or whose code is another's, is left out.
Outline with_neighbours(Unit& unit, const Outline& outline, const std::set<int>& wanted);

/// Whether `result` is for one of the outline's kernels, but for source that has since changed.
bool is_stale(const Outline& outline, const tuning::Result& result);

/// A kernel that `results` has winners for keeps those, and for other sizes the first candidate that fits and is not
/// known to be wrong, for each set of requirements. Other kernels keep all. What cannot be used is a warning.
Outline with_winners(Unit& unit, const Outline& outline, const tuning::Results& results);

/// A file that cannot be used is a warning, and gives no results.
tuning::Results read_tuning(Unit& unit, const std::string& path);

}  // namespace tile
