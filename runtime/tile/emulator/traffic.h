// Groups the accesses of single threads into the requests of a warp, and counts what a GPU would spend on each.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "tile/emulator/emulator.h"
#include "tile/emulator/races.h"

namespace tile::emulator {

enum class Space : u8 { Global, Shared };

class TrafficMeter {
 public:
  TrafficMeter(Counters& counters, bool enabled) : counters_(counters), enabled_(enabled) {}

  void record(Space space, Access access, u64 address, int bytes) {
    if (enabled_) add({access.line, space, access.use, bytes}, access.who % warp_size, address);
  }

  /// Counts the requests so far. Call it whenever the lanes of the running warp have all stopped.
  void settle();

 private:
  using Instruction = std::tuple<Line, Space, Use, int>;

  struct Request {
    u32 lanes = 0;
    std::array<u64, warp_size> addresses;
  };

  struct Requests {
    std::array<size_t, warp_size> made_by_lane{};
    std::vector<Request> list;
  };

  void add(const Instruction& instruction, int lane, u64 address);
  void count(const Instruction& instruction, const Request& request);
  int count_wavefronts(const Request& request, int bytes, Line line);
  static std::vector<u64> units_touched(const Request& request, int first_lane, int lanes, int bytes, int unit);

  Counters& counters_;
  bool enabled_;
  std::map<Instruction, Requests> pending_;
};

}  // namespace tile::emulator
