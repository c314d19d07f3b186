// A position in a block, as generated code knows it: a linear function of the thread number and of loop counters.
#pragma once

#include "layout/layout.h"
#include "lower/writer.h"

namespace tile::lower {

using layout::Layout;
using layout::LinearMap;
using layout::Step;
using layout::Steps;

class Point {
 public:
  /// Adds a number whose bit k, when set, moves the position by `steps[k]`. It has no higher bits.
  Point with(const Code& source, Steps steps) const;

  /// Adds a number that is itself a position, with no bits but `bits`.
  Point with_position(const Code& source, Step bits) const;
  Point plus(const Point& other) const;
  Point moved(Step step) const;
  Point through(const LinearMap& map) const;

  /// The position, or `map` of it, as an int. Where two sources meet in a bit they are XORed, and all else is added, so
  /// that what unrolling makes constant ends up in an instruction's immediate offset.
  Code number() const;
  Code number(const LinearMap& map) const { return through(map).number(); }

  /// The position's bits `steps`, packed together in that order.
  Code number(const Steps& steps) const;

 private:
  struct Part {
    Code source;
    Steps steps;
    bool is_position = false;
  };
  std::vector<Part> parts_;
  Step fixed_ = 0;
};

/// Writes an unrolled loop that moves `start` through every combination of `steps`.
void for_each(Writer& out, const Point& start, const Steps& steps, const std::string& counter,
              const std::function<void(const Point&)>& body);

/// A block's share of one thread's registers.
struct Registers {
  Code array;  ///< Or a plain variable, for a scalar.
  Layout layout;
  bool is_scalar = false;

  static Registers declare(Writer& out, const std::string& name, DType dtype, Layout layout, bool zeroed = false);

  explicit operator bool() const { return static_cast<bool>(array); }
  DType dtype() const { return array.dtype(); }
  Code index(const Point& point) const { return point.number(layout.registers); }
  Code get(const Point& point) const { return is_scalar ? array : subscript(array, index(point)); }
  void set(Writer& out, const Point& point, const Code& value) const;

  /// The 32-bit word that holds a narrow element.
  Code word(const Point& point) const;

  /// Whether one instruction can take the elements `steps` apart as consecutive registers.
  bool leads_with(const Steps& steps) const;
};

/// Whether a block of this type shares 32-bit registers between elements.
inline bool is_packed(DType dtype) { return dtype != DType::Bool && bit_width(dtype) < 32; }

/// `source`, or else a copy of it, whose registers start with `leading`. Whole words move where they can.
Registers rearranged(Writer& out, const Registers& source, const Steps& leading);

/// `layout` with its registers reordered to start with `steps`.
Layout led_by(const Layout& layout, const Steps& steps);

}  // namespace tile::lower
