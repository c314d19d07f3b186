// Makes a block's accesses to global memory, checking each against the launch's regions and for races.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "tile/emulator/emulator.h"
#include "tile/emulator/races.h"
#include "tile/emulator/traffic.h"

namespace tile::emulator {

class GlobalMemory {
 public:
  GlobalMemory(std::vector<Region> regions, RaceDetector& races, TrafficMeter& meter);

  void start_block();
  void pass_barrier();

  void load(void* to, const void* p, int bytes, int used_from, int used_to, Access access);
  /// Reads the first `valid_bytes` of an aligned vector of `bytes`.
  void load_prefix(void* to, const void* p, int bytes, int valid_bytes, Access access);
  void store(void* p, const void* from, int bytes, Access access);
  /// One row of a box.
  void load_row(void* to, const u8* p, int bytes, const AsyncAccess& access);
  void store_row(u8* p, const void* from, int bytes, const AsyncAccess& access);
  void check_atomic(const void* p, int bytes, Access access);

 private:
  /// An atomic operation that keeps finding the same value, with no other access in between, is waiting for it to
  /// change.
  struct Spin {
    const void* address = nullptr;
    u64 value = 0;
    int thread = 0;
    int turns = 0;
  };

  static constexpr int history_bytes = 64;

  void read(void* to, const void* p, int bytes, int used_from, int used_to, Access access);
  void check_row(const u8* p, int bytes, Use use, const AsyncAccess& access);
  void check_alignment(const void* p, int bytes, Use use) const;
  const Region& find_region(const void* p, int bytes, Use use) const;
  ByteHistory* history_of(const void* p);
  void check_progress(const void* p, int bytes, Access access);
  [[noreturn]] void refuse(const void* p, int bytes, Use use, const std::string& why) const;

  std::vector<Region> regions_;  ///< The writable ones first.
  RaceDetector& races_;
  TrafficMeter& meter_;
  std::unordered_map<u64, std::array<ByteHistory, history_bytes>> histories_;  ///< Since the last barrier.
  Spin spin_;
};

}  // namespace tile::emulator
