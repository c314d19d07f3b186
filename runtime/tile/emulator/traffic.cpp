#include "tile/emulator/traffic.h"

#include <algorithm>

namespace tile::emulator {
namespace {

constexpr int sector_bytes = 32;
constexpr int banks = 32;
constexpr int bank_bytes = 4;

Traffic& traffic_of(Counters& counters, Space space, Use use) {
  if (space == Space::Global) return use == Use::Read ? counters.global_loads : counters.global_stores;
  return use == Use::Read ? counters.shared_loads : counters.shared_stores;
}

}  // namespace

void TrafficMeter::add(const Instruction& instruction, int lane, u64 address) {
  Requests& requests = pending_[instruction];
  const size_t number = requests.made_by_lane[lane]++;
  if (number == requests.list.size()) requests.list.emplace_back();
  requests.list[number].lanes |= 1U << lane;
  requests.list[number].addresses[lane] = address;
}

void TrafficMeter::settle() {
  for (const auto& [instruction, requests] : pending_) {
    for (const Request& request : requests.list) count(instruction, request);
  }
  pending_.clear();
}

void TrafficMeter::count(const Instruction& instruction, const Request& request) {
  const auto [line, space, use, bytes] = instruction;
  const int64_t lanes = __builtin_popcount(request.lanes);
  Traffic& traffic = traffic_of(counters_, space, use);
  ++traffic.requests;
  traffic.bytes += lanes * bytes;
  traffic.by_width[bytes] += lanes;
  traffic.transactions += space == Space::Shared
                              ? count_wavefronts(request, bytes, line)
                              : static_cast<int>(units_touched(request, 0, warp_size, bytes, sector_bytes).size());
}

/// Shared memory serves 128 bytes' worth of lanes at a time, and each bank gives those lanes one word a wavefront.
int TrafficMeter::count_wavefronts(const Request& request, int bytes, Line line) {
  const int phase = banks * bank_bytes / std::max(bytes, bank_bytes);
  int wavefronts = 0;
  for (int first = 0; first < warp_size; first += phase) {
    std::array<int, banks> words{};
    for (const u64 word : units_touched(request, first, phase, bytes, bank_bytes)) ++words[word % banks];
    const int deepest = *std::max_element(words.begin(), words.end());
    wavefronts += deepest;
    if (deepest <= 1) continue;
    counters_.bank_conflicts += deepest - 1;
    std::vector<int>& lines = counters_.conflict_lines;
    const auto place = std::lower_bound(lines.begin(), lines.end(), line);
    if (place == lines.end() || *place != line) lines.insert(place, line);
  }
  return wavefronts;
}

/// The numbers of the distinct pieces of `unit` bytes that some consecutive lanes touch.
std::vector<u64> TrafficMeter::units_touched(const Request& request, int first_lane, int lanes, int bytes, int unit) {
  std::vector<u64> units;
  units.reserve(warp_size);
  for (int lane = first_lane; lane < first_lane + lanes; ++lane) {
    if ((request.lanes >> lane & 1) == 0) continue;
    for (int offset = 0; offset < bytes; offset += unit) units.push_back((request.addresses[lane] + offset) / unit);
  }
  std::sort(units.begin(), units.end());
  units.erase(std::unique(units.begin(), units.end()), units.end());
  return units;
}

}  // namespace tile::emulator
