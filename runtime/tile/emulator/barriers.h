// The barriers that only some of a block's threads meet at: those in shared memory, and the named ones.
#pragma once

#include <array>
#include <map>
#include <string>

#include "tile/emulator/shared_memory.h"

namespace tile::emulator {

/// A phase that has boxes ends as late as it can: when a thread looks for its end, or goes on to the next.
class PhaseBarriers {
 public:
  PhaseBarriers(SharedMemory& shared, Ordering& ordering) : shared_(shared), ordering_(ordering) {}

  void start_block() { barriers_.clear(); }
  void end_block() const;

  void init(u32 address, int count, Access access);
  void expect_bytes(u32 address, int bytes, Access access);
  void arrive(u32 address, Access access);
  void arrive_after_copies(u32 address, Access access);
  /// Counts a box in the present phase, and says how to stamp its bytes.
  AsyncAccess start_box(u32 address, int bytes, Access access);

  /// Whether the phase of this parity is over. If so, what came before its end comes before `access.who` too.
  bool try_wait(u32 address, int parity, Access access);
  /// "which has had 1 of its 2 arrivals", for the report of a deadlock.
  std::string describe(u32 address) const;

 private:
  struct Barrier {
    int count = 0;
    int arrived = 0;
    int64_t expected_bytes = 0;
    int64_t copied_bytes = 0;
    u32 phase = 0;
    u32 time = 1;  ///< Of its agents. It goes on through a second `init_barrier`.
    int boxes = 0;
    int copies = 0;  ///< Both are agents, or 0 until needed.
    Clock clock;
    Clock ended;             ///< The clock at the end of the last phase.
    u32 unawaited_time = 0;  ///< Of the latest box, until a thread has waited for it.
    Line box_line = 0;
  };

  Barrier& find(u32 address, Access access);
  Barrier& find_open(u32 address, Access access);
  void count_arrival(Barrier& barrier, u32 address);
  void settle(Barrier& barrier, u32 address);

  SharedMemory& shared_;
  Ordering& ordering_;
  std::map<u32, Barrier> barriers_;
};

class NamedBarriers {
 public:
  NamedBarriers(int threads, Ordering& ordering) : threads_(threads), ordering_(ordering) {}

  void start_block() { barriers_ = {}; }

  /// Gives the warps that may now go on from a `barrier_among`, a bit each.
  u32 arrive(int id, int threads, int warp, bool waits);
  std::string describe(int id) const;

 private:
  struct Barrier {
    int threads = 0;
    u32 arrived = 0;
    u32 waiting = 0;
    Clock clock;
  };

  int threads_;
  Ordering& ordering_;
  std::array<Barrier, 16> barriers_;
};

}  // namespace tile::emulator
