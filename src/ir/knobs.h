// The compiler's own tuning parameters.
#pragma once

namespace tile {

/// 0 leaves the choice to the compiler.
struct Knobs {
  int warps = 0;  ///< A power of two, up to 32.
  int stages = 0;
  int split = 0;
  int cluster = 0;

  friend bool operator==(const Knobs&, const Knobs&) = default;
};

}  // namespace tile
