// Finds accesses by two programs that nothing orders.
#include "interp/races.h"

namespace tile::interp {

using ir::MemoryOrder;
using ir::OpKind;

void RaceDetector::start_program(int64_t program) {
  program_ = program;
  current_ = 0;
  unexplored_ = {};
}

std::optional<RaceDetector::Rival> RaceDetector::touch(const ir::Op& op, const Place& place) {
  if (current_ == 0) current_ = add_stretch(0, 0);
  History& history = histories_[place];
  const MemoryOrder order = op.attrs.order;
  if (order == MemoryOrder::Acquire || order == MemoryOrder::AcqRel) acquire(history.released);

  const Crowd loads = op.kind == OpKind::Load ? Crowd{} : history.loads;
  const Crowd atomics = op.kind == OpKind::Atomic ? Crowd{} : history.atomics;
  std::optional<Rival> rival;
  for (const AccessId earlier : {loads[0], loads[1], atomics[0], atomics[1], history.store}) {
    if (rival || is_ordered(earlier)) continue;
    rival = {stretches_[accesses_[earlier].stretch].program, accesses_[earlier].op};
  }

  const AccessId access = record(op);
  if (op.kind == OpKind::Store) {
    history = {.store = access};
  } else {
    join(op.kind == OpKind::Load ? history.loads : history.atomics, access);
  }
  if (order == MemoryOrder::Release || order == MemoryOrder::AcqRel) {
    history.released = add_stretch(current_, history.released);
    current_ = add_stretch(current_, 0);
  }
  return rival;
}

RaceDetector::StretchId RaceDetector::add_stretch(StretchId first, StretchId second) {
  stretches_.push_back({{first, second}, program_});
  return static_cast<StretchId>(stretches_.size() - 1);
}

void RaceDetector::acquire(StretchId released) {
  if (released == 0) return;
  current_ = add_stretch(current_, released);
  learn(released);
}

RaceDetector::AccessId RaceDetector::record(const ir::Op& op) {
  if (accesses_.back().stretch != current_ || accesses_.back().op != &op) accesses_.push_back({current_, &op});
  return static_cast<AccessId>(accesses_.size() - 1);
}

void RaceDetector::join(Crowd& crowd, AccessId access) const {
  const bool is_first = crowd[0] == 0 || stretches_[accesses_[crowd[0]].stretch].program == program_;
  crowd[is_first ? 0 : 1] = access;
}

/// Explores only as far back as the access, so that each holder of a lock pays for the previous holder alone.
bool RaceDetector::is_ordered(AccessId access) {
  const StretchId target = accesses_[access].stretch;
  if (target == 0 || stretches_[target].program == program_) return true;
  while (stretches_[target].known_to != program_ && !unexplored_.empty() && unexplored_.top() > target) {
    const Stretch& stretch = stretches_[unexplored_.top()];
    unexplored_.pop();
    for (const StretchId earlier : stretch.follows) learn(earlier);
  }
  return stretches_[target].known_to == program_;
}

void RaceDetector::learn(StretchId stretch) {
  if (stretch == 0 || stretches_[stretch].known_to == program_) return;
  stretches_[stretch].known_to = program_;
  unexplored_.push(stretch);
}

}  // namespace tile::interp
