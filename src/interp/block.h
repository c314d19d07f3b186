// A value at run time: each lane's bits, its presence, and a bound on its error.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "tile/core/scalar.h"

namespace tile::interp {

/// The error of a lane that correct code may give any value, and may make present or absent. An absent lane's error is
/// this or 0. A bool that could go either way has error 1.
inline constexpr double unspecified = std::numeric_limits<double>::infinity();

/// Holds any integer of any type.
using Whole = __int128;

/// Lanes are in row-major order. A scalar has one.
struct Block {
  Block() = default;
  explicit Block(ir::Type of);  ///< Zeros, all present and exact.
  explicit Block(Scalar value);

  size_t size() const { return bits.size(); }
  Scalar scalar(size_t lane) const { return {type.dtype, bits[lane]}; }
  int64_t index(size_t lane) const { return static_cast<int64_t>(bits[lane]); }  ///< For an i64 block.
  bool is_true(size_t lane) const { return present[lane] != 0 && bits[lane] != 0; }

  Whole whole(size_t lane) const {
    const uint64_t sign = is_signed(type.dtype) ? uint64_t{1} << (bit_width(type.dtype) - 1) : 0;
    return Whole{bits[lane] ^ sign} - sign;
  }

  bool is_exact() const { return errors.empty(); }
  double error(size_t lane) const { return errors.empty() ? 0 : errors[lane]; }
  bool is_surely_absent(size_t lane) const { return present[lane] == 0 && error(lane) == 0; }

  void set_error(size_t lane, double bound) {
    if (errors.empty() && bound != 0) errors.resize(size());
    if (!errors.empty()) errors[lane] = bound;
  }

  void set_absent(size_t lane, bool in_doubt = false) {
    present[lane] = 0;
    set_error(lane, in_doubt ? unspecified : 0);
  }

  void copy_lane(size_t lane, const Block& from, size_t from_lane) {
    bits[lane] = from.bits[from_lane];
    present[lane] = from.present[from_lane];
    set_error(lane, from.error(from_lane));
  }

  std::vector<double> reals() const;
  void set_reals(const std::vector<double>& values);  ///< Converts as `as` does.

  /// "[[1, 2], [3, _]]", where `_` is an absent lane.
  std::string to_string() const;

  ir::Type type;
  std::vector<uint64_t> bits;  ///< As in `Scalar`.
  std::vector<uint8_t> present;
  std::vector<double> errors;  ///< Empty while every lane is exact.
};

/// Values that an op reads.
using Operands = std::vector<const Block*>;

/// How many lanes apart neighbours are along each axis; 0 where the extent is 1, so that such an axis stretches.
std::vector<int64_t> lane_steps(const ir::Shape& shape);

/// For each position of `shape` in row-major order, `start` plus the sum of coordinate times step.
std::vector<int64_t> walk_lanes(const ir::Shape& shape, const std::vector<int64_t>& steps, int64_t start = 0);

/// A block of `shape` whose lanes are the given ones of `from`.
Block pick(const Block& from, const ir::Shape& shape, const std::vector<int64_t>& lanes);

Block stretched(const Block& block, const ir::Shape& shape);

/// Operands that all have the lanes of one shape. It copies only those that have to stretch.
class Stretched {
 public:
  Stretched(Operands operands, const ir::Shape& shape);

  const Operands& all() const { return operands_; }
  const Block& operator[](size_t position) const { return *operands_[position]; }

 private:
  Operands operands_;
  std::vector<Block> copies_;
};

}  // namespace tile::interp
