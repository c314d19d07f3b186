// A block's shared memory, which checks each access for range, alignment and races.
#pragma once

#include <deque>
#include <vector>

#include "tile/emulator/races.h"
#include "tile/emulator/traffic.h"

namespace tile::emulator {

class SharedMemory {
 public:
  SharedMemory(int bytes, int threads, RaceDetector& races, TrafficMeter& meter);

  void start_block();
  int size() const { return static_cast<int>(data_.size()); }

  void load(void* to, u32 address, int bytes, Access access);
  /// One 16-byte row of a `load_matrices`. `access.who` gave the address, but the whole warp reads it.
  void load_row(void* to, u32 address, Access access);
  void store_row(u32 address, const void* from, Access access);
  void add(u32 address, int value, Access access);

  /// The bytes of a `Use::Copy` are stored at once, but it is an error to touch them until the thread has waited.
  void store(u32 address, const void* from, int bytes, Access access);
  void commit_copies(int thread);
  void wait_copies(int thread, int pending, u32 time);
  /// The thread's copies so far land when the agent's `time` is over.
  void hand_over_copies(int thread, int agent, u32 time);

  /// Reads into `data` or writes from it, through the asynchronous proxy. `bytes` is a multiple of 16.
  void move_async(Use use, u8* data, u32 address, int bytes, int swizzle_bytes, const AsyncAccess& access);

  /// The 8 bytes of a barrier. They must have been written before, but using them races with nothing.
  u64 peek(u32 address, int who) const;
  void peek(u32 address, const AsyncAccess& access) const;

 private:
  struct Copy {
    u32 offset;
    int bytes;
    int64_t group;
  };

  struct Copies {
    std::deque<Copy> in_flight;
    int64_t committed = 0;  ///< The number of closed groups, and so the number of the open one.
  };

  u32 checked_offset(u32 address, int bytes, Use use) const;
  void read(void* to, u32 address, int bytes, Access access);
  u32 write(u32 address, const void* from, int bytes, Access access);

  std::vector<u8> data_;
  std::vector<ByteHistory> histories_;
  std::vector<Copies> copies_;  ///< By thread.
  RaceDetector& races_;
  TrafficMeter& meter_;
};

}  // namespace tile::emulator
