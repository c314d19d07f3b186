// What a launch should leave in its arguments, by the interpreter or by the user, and the check of a run against it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/inputs.h"
#include "driver/unit.h"
#include "tile/launch/compare.h"

namespace tile {

/// The interpreter's run of the first candidate.
class Reference {
 public:
  /// The interpreter's errors, warnings and notes go to `findings`.
  Status compute(Diagnostics& findings, const Outline& outline, int entry, const HostValues& inputs);

  /// Checks what a run made of `before`, in any placement: the `mut` ones within the interpreter's error bounds, the
  /// others unchanged, and every guard byte. Adds the elements that it looked at to `tally`.
  Status check(const Signature& signature, const HostValues& before, const HostValues& actual, Comparison& tally) const;

  /// How far a correct result may be from the reference, at a position of parameter `param`.
  double bound(size_t param, int64_t position) const { return bounds_[param][position]; }

 private:
  HostValues values_;
  std::vector<std::vector<double>> bounds_;
};

/// Checks results against the user's own. They may differ by `tolerance`; without one, by the rounding of their type,
/// and by twice the bounds of `reference` if there is one, since both sides have rounding errors.
Status check_expected(const Signature& signature, const HostValues& actual,
                      const std::map<std::string, GivenTensor>& expected, const std::optional<Tolerance>& tolerance,
                      const Reference* reference = nullptr);

}  // namespace tile
