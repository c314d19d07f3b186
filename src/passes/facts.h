// Finds the range of each integer value, and which blocks are formulas of their own positions. Reads IR, never edits
// it.
#pragma once

#include <optional>
#include <vector>

#include "ir/ir.h"

namespace tile::passes {

__extension__ using Wide = __int128;

/// Both ends are included. It holds in every lane, present or not.
struct Interval {
  Wide lo = 0;
  Wide hi = 0;

  bool within(const Interval& other) const { return other.lo <= lo && hi <= other.hi; }
};

/// Every value of an integer type or of bool.
Interval range_of(DType dtype);

/// What a fast variant's guards promise about the size of its arguments.
struct Assumptions {
  /// Leaves room for a few blocks past the limit, so that indices still fit in 32 bits.
  static constexpr int64_t narrow_limit = (int64_t{1} << 31) - (int64_t{1} << 24);

  bool narrow = false;           ///< Dimensions, strides and the number of programs are within `narrow_limit`.
  std::vector<int> narrow_args;  ///< So are these scalar parameters.
  std::vector<int> unit_args;    ///< These scalar parameters are 1.
  std::vector<int> transposed;   ///< In these `strided` tensors, the stride of 1 is the second last, not the last.

  /// If set, the parameters from this one on are workspace, which is laid out to suit and needs no guards. The others
  /// may lie anyhow.
  std::optional<int> first_temp;

  bool is_workspace(int param) const { return first_temp && param >= *first_temp; }
  bool may_guard_layout(int param) const { return narrow && (!first_temp || is_workspace(param)); }

  /// The axis of a tensor or pointer whose stride is 1, or -1 if none is known to be.
  int contiguous_axis(const Signature& signature, int param) const;
};

class Facts {
 public:
  /// Learns all that the kernel has so far. Whoever adds to it calls `learn` for each op.
  Facts(const ir::Kernel& kernel, const Assumptions& assumptions);

  void learn(const ir::Op& op);
  void learn_counter(ir::ValueId counter, ir::ValueId lo, ir::ValueId hi, ir::ValueId step);

  Interval range(ir::ValueId value) const { return known_[value].range; }
  std::optional<int64_t> constant(ir::ValueId value) const;

  /// Whether the op that gives `value` is sure not to wrap.
  bool is_exact(ir::ValueId value) const { return known_[value].exact; }

  /// Whether `value` is an integer, and a sum or difference of a few such cannot wrap in 64 bits.
  bool is_modest(ir::ValueId value) const {
    return is_integer(kernel_.dtype(value)) && range(value).within({-(Wide{1} << 61), Wide{1} << 61});
  }

  /// Whether `a < b`, or `a <= b`, is sure to hold in every lane.
  bool is_below(ir::ValueId a, ir::ValueId b) const;
  bool is_at_most(ir::ValueId a, ir::ValueId b) const;

  /// A formula is a short expression of scalars and `iota`s, such as an index or a bounds test. It has no layout and
  /// takes no registers: each use computes the lanes that it wants.
  bool is_formula(ir::ValueId value) const { return known_[value].formula_size > 0; }
  bool needs_no_layout(ir::ValueId value) const { return kernel_.type(value).is_scalar() || is_formula(value); }

  /// How much an integer value grows from each lane to the next along `axis`, if that is a known constant. With
  /// `may_wrap`, an i64 value need only do so modulo 2^64, which is enough for an address.
  std::optional<int64_t> slope(ir::ValueId value, int axis, bool may_wrap = false) const;

  /// For `a < b` or `a <= b`, the slope of `a - b`. Where that is positive, the test holds on a prefix of the axis.
  std::optional<int64_t> test_slope(ir::ValueId test, int axis, bool may_wrap = false) const;

 private:
  struct Known {
    Interval range;
    bool exact = false;
    int formula_size = 0;
    ir::ValueId below;  ///< A value that this one is less than.
  };

  std::optional<Interval> unwrapped_range(const ir::Op& op) const;
  int formula_size(const ir::Op& op) const;
  bool is_at_most(ir::ValueId a, ir::ValueId b, int depth) const;
  std::optional<int64_t> slope(ir::ValueId value, int axis, bool may_wrap, int depth) const;

  const ir::Kernel& kernel_;
  Assumptions assumptions_;
  IdMap<ir::ValueId, Known> known_;
};

/// Whether `value` is a block that is longer than 1 along `axis`.
inline bool varies_along(const ir::Kernel& kernel, ir::ValueId value, int axis) {
  return !kernel.shape(value).empty() && kernel.shape(value)[axis] > 1;
}

/// Whether `value` is the result of an op of this kind.
inline bool is_result_of(const ir::Kernel& kernel, ir::ValueId value, ir::OpKind kind) {
  return kernel[value].def && kernel.def(value).kind == kind;
}

/// Whether the kernel has an op of this kind anywhere.
bool has_op(const ir::Kernel& kernel, ir::OpKind kind);

/// The tests that a mask is the conjunction of. `true` has none.
std::vector<ir::ValueId> conjuncts(const ir::Kernel& kernel, ir::ValueId mask);

/// For each value, the ops that name it, once for each time that they do.
IdMap<ir::ValueId, std::vector<ir::OpId>> find_users(const ir::Kernel& kernel);

}  // namespace tile::passes
