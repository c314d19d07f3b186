// Bounds the error of an element that several lanes or programs write in an order that the language leaves open.
#include "interp/contention.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tile::interp {
namespace {

using ir::AtomicKind;

/// The GPU's f32 atomic addition flushes subnormals.
double flush_error(Scalar value) {
  const double magnitude = std::abs(value.to_double());
  return value.dtype == DType::F32 && magnitude < FLT_MIN ? magnitude : 0;
}

}  // namespace

double Contention::store(const Place& place, const Held& old, const Held& value) {
  Tally& tally = tallies_[place];
  const bool has_rival = tally.op == op_;
  tally = {.op = op_};
  if (!has_rival) return value.error;
  return old.value == value.value ? std::max(old.error, value.error) : unspecified;
}

double Contention::atomic(const Place& place, AtomicKind kind, const Held& old, const Held& operand, Scalar result) {
  Tally& tally = tallies_[place];
  const bool is_same_sum = tally.has_atomics && tally.kind == kind;
  tally.contended = tally.contended || (tally.has_atomics && (tally.op == op_ || tally.program != program_));
  tally.commutes = tally.commutes && (!tally.has_atomics || tally.kind == kind) && kind != AtomicKind::Exchange &&
                   kind != AtomicKind::CompareSwap;
  tally.has_atomics = true;
  tally.kind = kind;
  tally.op = op_;
  tally.program = program_;

  if (tally.contended && !tally.commutes) return unspecified;
  if (kind == AtomicKind::Exchange) return operand.error;
  if (kind == AtomicKind::Max || kind == AtomicKind::Min) return std::max(old.error, operand.error);
  if (kind != AtomicKind::Add || !is_float(result.dtype)) return old.error + operand.error > 0 ? unspecified : 0;
  if (old.error == unspecified) return unspecified;
  if (!is_same_sum) {
    tally.sum = {};
    tally.sum.add(old.value.to_double(), old.error + flush_error(old.value));
  }
  tally.sum.add(operand.value.to_double(), operand.error + flush_error(operand.value));
  return tally.sum.error(result.to_double(), Rounding::of(result.dtype)) + flush_error(result);
}

}  // namespace tile::interp
