// Finds accesses by two programs that nothing orders, although the programs run one after another.
//
// A program's life is cut into stretches at each acquire and release. A stretch follows the one before it, and those
// whose releases it acquired. Two accesses are ordered if a chain of such steps leads from one's stretch to the
// other's.
#pragma once

#include <cstdint>
#include <optional>
#include <queue>
#include <vector>

#include "interp/shadow.h"
#include "ir/ir.h"

namespace tile::interp {

class RaceDetector {
 public:
  /// An earlier access.
  struct Rival {
    int64_t program;
    const ir::Op* op;
  };

  void start_program(int64_t program);

  /// Records that the current program's load, store or atomic touches `place`, and gives an access that races with it.
  /// Of many loads or atomics since a place's last store, it remembers the first program's and the latest.
  std::optional<Rival> touch(const ir::Op& op, const Place& place);

 private:
  using StretchId = uint32_t;  ///< Later stretches have larger ids. 0 is none.
  using AccessId = uint32_t;   ///< 0 is none.

  struct Stretch {
    StretchId follows[2] = {};
    int64_t program = -1;
    int64_t known_to = -1;  ///< The latest program that was found to come after it.
  };

  struct Access {
    StretchId stretch = 0;
    const ir::Op* op = nullptr;
  };

  /// The first program's latest access, and the latest of any other's.
  using Crowd = std::array<AccessId, 2>;

  struct History {
    AccessId store = 0;
    Crowd loads = {};
    Crowd atomics = {};
    StretchId released = 0;  ///< What an acquire here comes after.
  };

  StretchId add_stretch(StretchId first, StretchId second);
  void acquire(StretchId released);
  AccessId record(const ir::Op& op);
  void join(Crowd& crowd, AccessId access) const;
  bool is_ordered(AccessId access);
  void learn(StretchId stretch);

  ElementTable<History> histories_;
  std::vector<Stretch> stretches_{1};
  std::vector<Access> accesses_{1};
  int64_t program_ = 0;
  StretchId current_ = 0;
  std::priority_queue<StretchId> unexplored_;  ///< Known stretches whose own predecessors are yet to be marked.
};

}  // namespace tile::interp
