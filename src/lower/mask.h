// Evaluates a mask for one lane, for one vector, or once for a whole block.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

class Mask {
 public:
  Mask(Lowering& lowering, ir::ValueId mask, ir::Shape shape);

  Code at(const Point& point) const;

  /// Whether it holds in all the lanes that `steps` reach from `point`.
  Code throughout(const Point& point, const Steps& steps) const;

  /// The tests that do, or do not, vary over `steps`.
  Mask varying(const Steps& steps, bool does = true) const;

  /// A condition, the same in every thread, under which the tests that are bounds on indices hold in the whole block.
  Code interior() const;

  /// The tests that are left to make when `interior` holds.
  Mask remaining() const;

  /// How many lanes hold, counting from `point` up to `limit`. Each test must be `index < bound`, with a slope of 1.
  Code leading_lanes(const Point& point, int limit) const;

  bool is_empty() const { return tests_.empty(); }

 private:
  /// The test at its hardest lane, or nothing if that is unknown or sure to fail.
  Code settled(ir::ValueId test) const;

  Lowering* lowering_;
  ir::Shape shape_;
  std::vector<ir::ValueId> tests_;
};

}  // namespace tile::lower
