// The products that one warpgroup has in flight.
//
// A product is computed when it starts, but its sums are kept aside, and the registers hold a signalling NaN until
// `wait_products`. So reading them early gives NaN, and any write or arithmetic in place is seen.
#pragma once

#include <array>
#include <vector>

#include "tile/emulator/shared_memory.h"

namespace tile::emulator {

class Warpgroup {
 public:
  using Parts = std::array<const GroupProduct*, group_size>;

  Warpgroup(int first_warp, SharedMemory& shared, Ordering& ordering)
      : first_warp_(first_warp), shared_(shared), ordering_(ordering) {}

  void start_block();
  void end_block() const;

  void fence() { fenced_sums_ = fenced_operands_ = true; }
  void multiply(const Parts& parts, Line line);
  void commit();
  void wait(int pending);

 private:
  /// Registers of each thread that a product has.
  struct Held {
    bool is_sums = false;
    int words = 0;
    u32 group = 0;
    Line line = 0;
    std::array<u8*, group_size> places;
    std::vector<u32> values;  ///< The matrix, row by row.
  };

  Held& hold_sums(const Parts& parts);
  void hold_operand(const Parts& parts, u8* rows, Line line);
  void read_operand(u64 descriptor, int count, bool transposed, u8* rows, const AsyncAccess& access);
  static void give_back(Held& held);

  int first_warp_;
  SharedMemory& shared_;
  Ordering& ordering_;
  int agent_ = 0;
  u32 open_group_ = 1;
  bool fenced_sums_ = false;
  bool fenced_operands_ = false;
  std::vector<Held> held_;
};

}  // namespace tile::emulator
