// Carries out loads, stores and atomics, and watches them for mistakes.
#pragma once

#include <vector>

#include "interp/access.h"
#include "interp/contention.h"
#include "interp/races.h"

namespace tile::interp {

class Memory {
 public:
  Memory(Run& run, Shadow& shadow);

  void start_program() { races_.start_program(run_.program); }

  Block load(const Access& access, const ir::Type& type);
  void store(const Access& access);
  Block atomic(const Access& access, const ir::Type& type);

  /// Leaves all of a parameter unspecified.
  void spoil(int param) { shadow_.spoil(run_.arguments[param]); }

  /// Counts the writes that changed an element.
  int64_t changes() const { return changes_; }

 private:
  bool writes(const Access& access, size_t lane);
  void write(const Place& place, Scalar old, Scalar value, double error);
  void check_written(const Access& access, size_t lane);
  void check_race(const Access& access, size_t lane, bool keeps_value = false);
  void note_skipped_store(const Access& access, size_t lane);
  void doubt_contended(const Access& access, Block& old_values) const;

  Run& run_;
  Shadow& shadow_;
  RaceDetector races_;
  Contention contention_;
  std::vector<bool> may_race_;  ///< By parameter, as is `is_read_`.
  std::vector<bool> is_read_;
  int64_t changes_ = 0;
};

}  // namespace tile::interp
