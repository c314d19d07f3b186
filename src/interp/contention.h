// Bounds the error of an element that several lanes or programs write in an order that the language leaves open.
#pragma once

#include "interp/error_bounds.h"
#include "interp/shadow.h"

namespace tile::interp {

class Contention {
 public:
  /// An element's value and its error.
  struct Held {
    Scalar value;
    double error;
  };

  /// Call before the lanes of each store or atomic.
  void start_op(int64_t program) {
    program_ = program;
    ++op_;
  }

  /// Each gives the element's new error.
  double store(const Place& place, const Held& old, const Held& value);
  double atomic(const Place& place, ir::AtomicKind kind, const Held& old, const Held& operand, Scalar result);

  /// Whether the atomics on `place` since its last store may have come in another order.
  bool is_contended(const Place& place) const { return tallies_.get(place).contended; }

 private:
  /// The writes to an element, from its last store on.
  struct Tally {
    int64_t op = 0;  ///< The latest.
    int64_t program = 0;
    bool has_atomics = false;
    bool contended = false;
    bool commutes = true;
    ir::AtomicKind kind = ir::AtomicKind::Add;
    SumBound sum;
  };

  ElementTable<Tally> tallies_;
  int64_t program_ = 0;
  int64_t op_ = 0;
};

}  // namespace tile::interp
