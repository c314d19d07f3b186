// A launch's arguments with copies in place of the `mut` ones, so that trials change nothing of the caller's.
#pragma once

#include <vector>

#include "tile/launch/tuning/workbench.h"

namespace tile::tuning {

/// The copies keep the originals' strides and alignment, so every guard holds as before, and what overlapped still
/// does.
class Scratch {
 public:
  /// What the copies hold, in host memory.
  using Snapshot = std::vector<std::vector<char>>;

  /// Both must outlive it.
  Scratch(Workbench& workbench, const BoundArguments& originals);

  Status allocate();

  /// Makes the copies equal to the originals.
  Status reset();

  Arguments arguments() const { return arguments_; }

  Status take(Snapshot& snapshot);

  /// Whether two runs left the same `mut` arguments, but for rounding. If not, says where they first differ.
  Status compare(const Snapshot& actual, const Snapshot& expected) const;

 private:
  /// Memory that is copied as one piece, and the arguments that lie in it.
  struct Region {
    const char* original = nullptr;
    size_t bytes = 0;
    std::vector<size_t> params;
    char* copy = nullptr;
  };

  Argument placed(size_t param, const Region& region, const char* start) const;

  Workbench& workbench_;
  const BoundArguments& originals_;
  std::vector<Region> regions_;
  std::vector<Argument> arguments_;
};

}  // namespace tile::tuning
