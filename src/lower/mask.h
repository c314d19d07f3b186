// Evaluates a mask for one lane, for one vector, or once for a whole block.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

class Mask {
 public:
  Mask(Lowering& lowering, ir::ValueId mask, ir::Shape shape);
  Mask(Lowering& lowering, std::vector<ir::ValueId> tests, ir::Shape shape);

  Code at(const Point& point) const;

  /// Whether it holds in all the lanes that `steps` reach from `point`.
  Code throughout(const Point& point, const Steps& steps) const;

  /// False only if it fails in all of those lanes. It makes every test that does not vary over them.
  Code somewhere(const Point& point, const Steps& steps) const;

  /// The tests that vary over `steps`.
  Mask varying(const Steps& steps) const;

  /// A condition, the same in every thread, under which the tests that are bounds on indices hold in the whole block.
  Code interior() const;

  /// A condition, the same in every thread, under which all of the tests hold in the whole block.
  Code everywhere() const { return remaining().is_empty() ? interior() : truth(false); }

  /// The tests that are left to make when `interior` holds.
  Mask remaining() const;

  bool is_empty() const { return tests_.empty(); }
  const std::vector<ir::ValueId>& tests() const { return tests_; }
  const ir::Shape& shape() const { return shape_; }

 private:
  /// The test at its hardest lane, or nothing if that is unknown or sure to fail.
  Code settled(ir::ValueId test) const;
  Code cannot_wrap(ir::ValueId index, const Point& point) const;

  Lowering* lowering_;
  ir::Shape shape_;
  std::vector<ir::ValueId> tests_;
};

}  // namespace tile::lower
