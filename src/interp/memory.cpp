// Carries out loads, stores and atomics, and watches them for mistakes.
#include "interp/memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "tile/core/elements.h"

namespace tile::interp {
namespace {

using ir::AtomicKind;
using ir::OpKind;

Scalar read(const Place& place) { return load_element(place.tensor.dtype, place.tensor.data, place.offset); }

Scalar updated(AtomicKind kind, Scalar old, Scalar value, Scalar expected) {
  switch (kind) {
    case AtomicKind::Add: return apply(OpKind::Add, old, value);
    case AtomicKind::Max: return apply(OpKind::Maximum, old, value);
    case AtomicKind::Min: return apply(OpKind::Minimum, old, value);
    case AtomicKind::And: return apply(OpKind::And, old, value);
    case AtomicKind::Or: return apply(OpKind::Or, old, value);
    case AtomicKind::Xor: return apply(OpKind::Xor, old, value);
    case AtomicKind::Exchange: return value;
    default: return old == expected ? value : old;
  }
}

std::string_view verb(const ir::Op& op) {
  return op.kind == OpKind::Load ? "reads" : op.kind == OpKind::Store ? "writes" : "atomically updates";
}

/// Whether correct code might skip a lane of a store or atomic that the interpreter carries out, or the reverse.
bool effect_is_in_doubt(const Access& access, size_t lane) {
  const bool surely_skipped = (!access.mask.is_true(lane) && access.mask.error(lane) == 0) ||
                              access.data.is_surely_absent(lane) || access.expected.is_surely_absent(lane);
  return !surely_skipped &&
         (access.place_is_in_doubt(lane) || access.mask.error(lane) > 0 || access.data.error(lane) == unspecified ||
          (access.op.attrs.atomic == AtomicKind::CompareSwap && access.expected.error(lane) > 0));
}

}  // namespace

Memory::Memory(Run& run, Shadow& shadow) : run_(run), shadow_(shadow) {
  const Signature& signature = run.kernel.signature;
  is_read_.resize(signature.params.size());
  run.kernel.walk(run.kernel.body, [&](ir::OpId, const ir::Op& op) {
    if (op.is_access() && op.kind != OpKind::Store) is_read_[op.attrs.param] = true;
  });
  may_race_.resize(signature.params.size());
  if (run.program_count() < 2) return;
  for (size_t param = 0; param < may_race_.size(); ++param) may_race_[param] = signature.params[param].is_mut;
  for (const auto& [first, second] : signature.aliases) may_race_[first] = may_race_[second] = true;
}

Block Memory::load(const Access& access, const ir::Type& type) {
  Block result(type);
  for (size_t lane = 0; lane < access.size(); ++lane) {
    if (!access.has_place(lane) || access.mask.present[lane] == 0) {
      result.set_absent(lane);
    } else if (access.mask.bits[lane] == 0) {
      result.copy_lane(lane, access.data, lane);
    } else {
      const Place place = access.place(lane);
      check_written(access, lane);
      check_race(access, lane);
      result.bits[lane] = read(place).bits;
      if (run_.options.bound_errors) result.set_error(lane, shadow_.error(place));
    }
    if (access.place_is_in_doubt(lane) || (access.has_place(lane) && access.mask.error(lane) > 0)) {
      result.set_error(lane, unspecified);
    }
  }
  return result;
}

void Memory::store(const Access& access) {
  contention_.start_op(run_.program);
  for (size_t lane = 0; lane < access.size(); ++lane) {
    if (!writes(access, lane)) continue;
    const Place place = access.place(lane);
    const Scalar old = read(place);
    const Scalar value = access.data.scalar(lane);
    check_race(access, lane, old == value);
    double error = 0;
    if (run_.options.bound_errors) {
      const double own = effect_is_in_doubt(access, lane) ? unspecified : access.data.error(lane);
      error = contention_.store(place, {old, shadow_.error(place)}, {value, own});
    }
    write(place, old, value, error);
  }
}

Block Memory::atomic(const Access& access, const ir::Type& type) {
  const AtomicKind kind = access.op.attrs.atomic;
  Block result(type);
  contention_.start_op(run_.program);
  for (size_t lane = 0; lane < access.size(); ++lane) {
    const bool in_doubt = effect_is_in_doubt(access, lane);
    if (!writes(access, lane)) {
      result.set_absent(lane, in_doubt);
      continue;
    }
    const Place place = access.place(lane);
    if (kind != AtomicKind::Exchange) check_written(access, lane);
    check_race(access, lane);
    const Scalar old = read(place);
    const Scalar value = updated(kind, old, access.data.scalar(lane), access.expected.scalar(lane));
    result.bits[lane] = old.bits;
    double error = 0;
    if (run_.options.bound_errors) {
      result.set_error(lane, in_doubt ? unspecified : shadow_.error(place));
      const Contention::Held operand{access.data.scalar(lane), in_doubt ? unspecified : access.data.error(lane)};
      error = contention_.atomic(place, kind, {old, shadow_.error(place)}, operand, value);
    }
    write(place, old, value, error);
  }
  if (run_.options.bound_errors) doubt_contended(access, result);
  return result;
}

/// A program that is yet to run may update the same element, so only a lone program's old values can be known.
void Memory::doubt_contended(const Access& access, Block& old_values) const {
  for (size_t lane = 0; lane < access.size(); ++lane) {
    if (old_values.present[lane] == 0) continue;
    if (may_race_[access.op.attrs.param] || contention_.is_contended(access.unchecked_place(lane))) {
      old_values.set_error(lane, unspecified);
    }
  }
}

/// Whether a lane of a store or atomic takes effect. Also records what other correct code might write in its place.
bool Memory::writes(const Access& access, size_t lane) {
  const bool is_addressed = access.has_place(lane) && access.mask.is_true(lane);
  const bool has_value = access.data.present[lane] != 0 && access.expected.present[lane] != 0;
  if (is_addressed && !has_value) note_skipped_store(access, lane);
  if (effect_is_in_doubt(access, lane)) {
    if (access.place_is_in_doubt(lane)) {
      shadow_.spoil(access.tensor);
    } else if (!(is_addressed && has_value) && access.has_place(lane) && access.is_in_bounds(lane)) {
      const Place place = access.unchecked_place(lane);
      shadow_.set_written(place, contention_.store(place, {{}, unspecified}, {{}, unspecified}));
    }
  }
  return is_addressed && has_value;
}

void Memory::write(const Place& place, Scalar old, Scalar value, double error) {
  if (old != value) ++changes_;
  store_element(value, place.tensor.data, place.offset);
  shadow_.set_written(place, error);
}

void Memory::check_written(const Access& access, size_t lane) {
  if (!shadow_.is_unwritten(access.unchecked_place(lane))) return;
  run_.report(
      access.op,
      {.message = fmt::format("{} is read, but it is part of a `temp` and was never written", access.describe(lane)),
       .fix = "store every element in an earlier call, or give the kernel that adds to it `@zeroed`"});
}

void Memory::check_race(const Access& access, size_t lane, bool keeps_value) {
  if (!may_race_[access.op.attrs.param]) return;
  const auto rival = races_.touch(access.op, access.unchecked_place(lane));
  if (!rival) return;
  const bool is_harmless = keeps_value && rival->op->kind == OpKind::Store;
  if (is_harmless && !run_.is_first(Finding::SameValueRace, access.op)) return;

  const std::string other = run_.describe_program(rival->program);
  Diagnostic race{
      .notes = {{Severity::Note, rival->op->location.range, fmt::format("{} {} it here", other, verb(*rival->op))}}};
  if (is_harmless) {
    race.severity = Severity::Warning;
    race.message = fmt::format("two programs write the same value to an element of `{}`", access.param.name);
  } else {
    race.message = fmt::format("race between programs: this {} {}, which {} {}", verb(access.op), access.describe(lane),
                               other, verb(*rival->op));
    race.fix =
        "use atomics for both, or order them with `order = release` after one and `order = acquire` before the other";
  }
  run_.report(access.op, std::move(race));
}

void Memory::note_skipped_store(const Access& access, size_t lane) {
  if (!run_.options.notes || is_read_[access.op.attrs.param] || access.param.zeroed) return;
  if (!access.is_in_bounds(lane) || !run_.is_first(Finding::SkippedStore, access.op)) return;
  run_.report(access.op,
              {.severity = Severity::Note,
               .message = fmt::format("this store leaves elements of `{}` as they were, since their values are absent",
                                      access.param.name),
               .fix = "if they should be written, fill each term that may be missing: `(term ?? 0)`",
               .notes = {{Severity::Note, {}, "the first is " + access.describe(lane)}}});
}

}  // namespace tile::interp
