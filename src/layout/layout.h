// Linear layouts: which thread holds which element of a block, and in which register.
//
// Every extent is a power of two, so an element's row-major position is a string of index bits. Each bit of a register,
// lane or warp number owns one step, a set of index bits, and an element's position is the XOR of the steps of the set
// bits. Which element of an 8x16 block does lane 13 keep in register 2? With steps written as (row, column):
//   register bits 0..1: (0,1) (0,2)      lane bits 0..4: (0,4) (0,8) (1,0) (2,0) (4,0)
// Lane 0b01101 gives (0,4)^(1,0)^(2,0) = (3,4), and register 0b10 makes that (3,6).
//
// In a register layout each step is a single index bit, or zero where threads hold copies. A reshape keeps positions,
// so it keeps the layout.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tile::layout {

using Step = uint32_t;
using Steps = std::vector<Step>;
using Extents = std::vector<int64_t>;

inline constexpr int lane_bits = 5;
inline constexpr int warp_size = 1 << lane_bits;

/// The logarithm of a power of two.
int log2(int64_t power);

/// The index bits of the whole block, and of one axis from its lowest up.
int index_bits(const Extents& shape);
Steps axis_steps(const Extents& shape, int axis);

Step combined(std::span<const Step> steps);
bool contains(std::span<const Step> steps, Step step);
Steps without(std::span<const Step> steps, Step unwanted);
Steps joined(Steps first, std::span<const Step> second);

/// A linear map over GF(2), as the image of each bit.
struct LinearMap {
  Steps images;

  Step operator()(Step bits) const;
  friend bool operator==(const LinearMap&, const LinearMap&) = default;
};

/// From positions in a block of shape `from` to positions in one of shape `to`, whose axis k is `from`'s axis `axes[k]`
/// (or -1 for none). An axis that is shorter in `to` keeps its low bits.
LinearMap axis_map(const Extents& from, const Extents& to, std::span<const int64_t> axes);

/// The map to the positions of an operand that stretches to `from`: a scalar, or a block with some extents of 1.
LinearMap projection(const Extents& from, const Extents& to);

struct Layout {
  Steps registers;
  Steps threads;  ///< The five lane bits, then the warp bits.

  /// Whether a layout has been set.
  explicit operator bool() const { return !threads.empty(); }

  int register_count() const { return 1 << registers.size(); }
  std::span<const Step> lanes() const { return {threads.data(), lane_bits}; }
  Step position(int reg, int thread) const;

  /// The bits of the thread number along which threads hold copies.
  uint32_t copies() const;

  /// The layout of the block that `map` leads to. Registers that it merges become one.
  Layout through(const LinearMap& map) const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// Whether each thread holds the same elements in both, so that going from one to the other only renames registers.
inline bool same_threads(const Layout& a, const Layout& b) { return a.threads == b.threads; }

/// Each thread takes up to `width` neighbours along `axis`, and a warp's lanes take what follows them. Warps take other
/// axes where there are enough, so that a row stays within one warp.
Layout blocked(const Extents& shape, int axis, int width, int warps);

/// Such as "registers (0,1) (0,2) lanes (0,4) ... warps (8,0)".
std::string describe(const Layout& layout, const Extents& shape);

}  // namespace tile::layout
