// Finds races between the threads of a block, whatever order they happen to run in.
//
// Each byte remembers who last wrote it and who has read it since, and when. Time advances at each barrier. An earlier
// access is ordered before this one if it was the same thread's, or if a barrier that covers both has passed since.
#pragma once

#include <array>
#include <string>

#include "tile/emulator/services.h"

namespace tile::emulator {

inline constexpr int warp_size = 32;
inline constexpr int max_threads = 1024;

enum class Use : u8 { Read, Write, Atomic, Copy };

/// "reads", "writes" and so on.
const char* verb_of(Use use);

/// An access in the making. `who` is a thread, or `lanes_of(warp)`.
struct Access {
  int who;
  Use use;
  Line line;
};

constexpr int lanes_of(int warp) { return max_threads + warp; }

/// "thread 3", "warp 1" or "several warps".
std::string name_of_users(int who);

/// Accesses that were not ordered among themselves, summed up as the latest one by all of their users.
struct Mark {
  u64 time : 30;  ///< 0 for never.
  u64 who : 11;
  u64 use : 2;
  u64 line : 21;
};

struct ByteHistory {
  Mark writer;
  Mark others;  ///< Those whom the next write must follow too: readers, and writers of the same value.
};

class RaceDetector {
 public:
  void start_block();
  void pass_barrier();
  void pass_warp_barrier(int warp);

  // Each records an access to `count` bytes, and gives the earlier access that it races with, or null.
  const Mark* read(ByteHistory* bytes, int count, Access access) const;
  const Mark* update_atomically(ByteHistory* bytes, int count, Access access) const;
  /// Threads may write the same value at once, so this needs the bytes' values. A `Copy` races with every other
  /// access until it lands.
  const Mark* write(ByteHistory* bytes, int count, Access access, const u8* before, const u8* after) const;

  void land_copy(ByteHistory* bytes, int count, int thread) const;

  /// The end of an error message: ", which thread 3 wrote on line 12 with no barrier between".
  static std::string explain(const Mark& earlier);

 private:
  u32 tick();
  Mark mark(Access access) const;
  bool is_ordered(Mark earlier, int who) const;
  Mark join(Mark earlier, Mark latest) const;

  u32 now_ = 1;
  u32 last_barrier_ = 1;
  std::array<u32, max_threads / warp_size> last_warp_barrier_{};
};

}  // namespace tile::emulator
