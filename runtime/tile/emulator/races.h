// Finds races between the threads of a block, whatever order they happen to run in.
//
// Each byte remembers who last wrote it and who has read it since, and when. `Ordering` says whether those accesses
// are sure to come before this one.
#pragma once

#include <string>
#include <vector>

#include "tile/emulator/ordering.h"

namespace tile::emulator {

enum class Use : u8 { Read, Write, Atomic, Copy };

/// "reads", "writes" and so on.
const char* verb_of(Use use);

/// An access in the making. `who` is a thread, or `lanes_of(warp)`.
struct Access {
  int who;
  Use use;
  Line line;
};

/// An access through the asynchronous proxy, which one thread starts or else the warps from `lanes_of(first)` do.
struct AsyncAccess {
  int agent;
  u32 time;
  int starter;
  int starters;
  Line line;
};

/// An access that has been made. One by `crowd` stands for several, and its time is their place in a table.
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
  explicit RaceDetector(Ordering& ordering) : ordering_(ordering) {}

  void start_block();
  void pass_barrier();

  // Each records an access to `count` bytes, and gives the earlier access that it races with, or null.
  const Mark* read(ByteHistory* bytes, int count, Access access);
  const Mark* update_atomically(ByteHistory* bytes, int count, Access access);
  /// Threads may write the same value at once, so this needs the bytes' values. A `Copy` races with every other
  /// access until it lands.
  const Mark* write(ByteHistory* bytes, int count, Access access, const u8* before, const u8* after);
  const Mark* access_async(ByteHistory* bytes, int count, Use use, const AsyncAccess& access);

  /// The copy counts as written by `who`, a thread or an agent, at `time`.
  static void land_copy(ByteHistory* bytes, int count, int who, u32 time);

  // These record nothing.
  const Mark* find_rival(const Mark& earlier, int who) const;
  const Mark* find_rival(const Mark& earlier, const AsyncAccess& access) const;

  /// The end of an error message: ", which thread 3 wrote on line 12 with no barrier between".
  std::string explain(const Mark& earlier) const;
  std::string explain(const Mark& earlier, const AsyncAccess& access) const;

 private:
  struct Crowd {
    Mark latest;
    Mark rest;
  };

  Mark mark(Access access) const;
  bool is_ordered(Mark earlier, int who) const;
  const Crowd* crowd_of(Mark mark) const;
  bool is_superseded(Mark earlier, Mark latest) const;
  Mark without_superseded(Mark earlier, Mark& latest);
  Mark gather(Mark latest, Mark rest);
  Mark join(Mark earlier, Mark latest);

  Ordering& ordering_;
  std::vector<Crowd> crowds_;
  u32 first_crowd_ = 1;  ///< The place of the first of those. Earlier ones were before the last barrier.
  struct {
    Mark earlier, latest, joined;
  } last_join_ = {};  ///< Neighbouring bytes mostly have the same history.
};

}  // namespace tile::emulator
