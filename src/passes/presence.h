// The algebra of presence: a value is present where every one of a set of tests holds.
#pragma once

#include "passes/folder.h"

namespace tile::passes {

/// Bool values, in id order, that stretch to the value's shape. Most of them vary along one axis only.
using Tests = std::vector<ir::ValueId>;

class Presence {
 public:
  explicit Presence(Folder& folder) : out_(folder), kernel_(folder.kernel()) {}

  /// The tests that make up a mask.
  Tests of_mask(ir::ValueId mask) const;
  ir::ValueId mask(const Tests& tests) { return out_.all_of(tests); }

  /// Where both hold, without tests that others imply.
  Tests both(const Tests& a, const Tests& b) const;
  Tests either(const Tests& a, const Tests& b);

  /// Where `a` holds if `condition` does, and `b` if it does not.
  Tests chosen(ir::ValueId condition, const Tests& a, const Tests& b);

  /// The tests of `tests` that `known` does not imply.
  Tests beyond(const Tests& tests, const Tests& known) const;

  /// The tests that vary along any of `axes`.
  Tests along(const Tests& tests, const std::vector<int64_t>& axes) const;

  /// Where all of `tests` hold in at least one lane along `axes`. Bounds on indices need no reduction for this: it is
  /// enough to try the first lane that the lower bounds let through.
  Tests somewhere(Tests tests, const std::vector<int64_t>& axes);

  /// How many lanes of `shape` along `axes` pass all of `tests`, as an i64, if they are bounds on one index each.
  std::optional<ir::ValueId> count(const Tests& tests, const ir::Shape& shape, const std::vector<int64_t>& axes);

 private:
  bool implies(ir::ValueId a, ir::ValueId b) const;
  std::optional<ir::ValueId> first_allowed(const Tests& tests, int axis);
  ir::ValueId at(ir::ValueId formula, int axis, ir::ValueId position);

  Folder& out_;
  const ir::Kernel& kernel_;
};

}  // namespace tile::passes
