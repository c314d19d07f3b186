#include "tile/emulator/barriers.h"

#include <utility>

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

constexpr int max_phase_count = (1 << 20) - 1;       // Of arrivals, and of bytes.
constexpr u64 barrier_bits = 0x7ff5'ba44'7fa5'1e45;  // What a barrier holds, so that a store over it shows.

std::string barrier_name(u32 address) {
  return concat("the barrier at byte ", static_cast<int>(address - shared_base));
}

}  // namespace

void PhaseBarriers::end_block() const {
  for (const auto& [address, barrier] : barriers_) {
    if (barrier.unawaited_time == 0) continue;
    fault("has ended, and no thread has waited for the `load_box` on line ", barrier.box_line);
  }
}

void PhaseBarriers::init(u32 address, int count, Access access) {
  if (count < 1 || count > max_phase_count) fault("gives a barrier a count of ", count);
  shared_.store(address, &barrier_bits, sizeof barrier_bits, access);
  Barrier& barrier = barriers_[address];
  if (barrier.unawaited_time != 0) {
    fault("initialises ", barrier_name(address), " before a wait for the `load_box` on line ", barrier.box_line);
  }
  barrier = {count, 0, 0, 0, 0, barrier.time + 1, barrier.boxes, barrier.copies};
}

PhaseBarriers::Barrier& PhaseBarriers::find(u32 address, Access access) {
  const auto found = barriers_.find(address);
  if (shared_.peek(address, access.who) != barrier_bits || found == barriers_.end()) {
    fault("uses ", barrier_name(address), ", which has had no `init_barrier` or has been overwritten");
  }
  return found->second;
}

/// Its present phase still lacks an arrival.
PhaseBarriers::Barrier& PhaseBarriers::find_open(u32 address, Access access) {
  Barrier& barrier = find(address, access);
  settle(barrier, address);
  if (barrier.arrived == barrier.count) fault("goes on to the next phase of ", describe(address));
  return barrier;
}

void PhaseBarriers::settle(Barrier& barrier, u32 address) {
  if (barrier.arrived < barrier.count || barrier.copied_bytes < barrier.expected_bytes) return;
  if (barrier.copied_bytes > barrier.expected_bytes) fault("finds too many bytes at ", describe(address));
  ++barrier.phase;
  ++barrier.time;
  for (const int agent : {barrier.boxes, barrier.copies}) {
    if (agent != 0) ordering_.finish(agent, barrier.time, barrier.clock);
  }
  std::swap(barrier.ended, barrier.clock);
  barrier.clock.clear();
  barrier.arrived = 0;
  barrier.expected_bytes = barrier.copied_bytes = 0;
}

void PhaseBarriers::expect_bytes(u32 address, int bytes, Access access) {
  Barrier& barrier = find_open(address, access);
  barrier.expected_bytes += bytes;
  if (bytes < 0 || barrier.expected_bytes > max_phase_count) fault("expects ", bytes, " bytes at a barrier");
}

void PhaseBarriers::count_arrival(Barrier& barrier, u32 address) {
  ++barrier.arrived;
  if (barrier.expected_bytes == 0) settle(barrier, address);
}

void PhaseBarriers::arrive(u32 address, Access access) {
  Barrier& barrier = find_open(address, access);
  ordering_.release(access.who, barrier.clock);
  count_arrival(barrier, address);
}

void PhaseBarriers::arrive_after_copies(u32 address, Access access) {
  Barrier& barrier = find_open(address, access);
  if (barrier.copies == 0) barrier.copies = ordering_.add_agent(Agent::Copies);
  shared_.hand_over_copies(access.who, barrier.copies, barrier.time);
  count_arrival(barrier, address);
}

AsyncAccess PhaseBarriers::start_box(u32 address, int bytes, Access access) {
  Barrier& barrier = find(address, access);
  if (barrier.boxes == 0) barrier.boxes = ordering_.add_agent(Agent::BoxLoads);
  const AsyncAccess box = {barrier.boxes, barrier.time, access.who, 1, access.line};
  shared_.peek(address, box);
  barrier.copied_bytes += bytes;
  barrier.unawaited_time = barrier.time;
  barrier.box_line = access.line;
  if (barrier.arrived == barrier.count && barrier.copied_bytes > barrier.expected_bytes) settle(barrier, address);
  return box;
}

bool PhaseBarriers::try_wait(u32 address, int parity, Access access) {
  if (parity != 0 && parity != 1) fault("waits for a phase of parity ", parity);
  Barrier& barrier = find(address, access);
  if (static_cast<int>(barrier.phase % 2) == parity) settle(barrier, address);
  if (static_cast<int>(barrier.phase % 2) == parity) return false;
  ordering_.acquire(access.who, barrier.ended);
  if (barrier.unawaited_time < barrier.time) barrier.unawaited_time = 0;
  return true;
}

std::string PhaseBarriers::describe(u32 address) const {
  const Barrier& barrier = barriers_.at(address);
  const bool has_bytes = barrier.expected_bytes != 0 || barrier.copied_bytes != 0;
  return concat(barrier_name(address), ", whose phase ", barrier.phase, " has had ", barrier.arrived, " of its ",
                barrier.count, " arrivals",
                has_bytes ? concat(" and ", barrier.copied_bytes, " of its ", barrier.expected_bytes, " bytes") : "");
}

u32 NamedBarriers::arrive(int id, int threads, int warp, bool waits) {
  if (id < 1 || id >= static_cast<int>(barriers_.size())) fault("names barrier ", id, ", which is not from 1 to 15");
  if (threads < warp_size || threads > threads_ || threads % warp_size != 0) {
    fault("says that barrier ", id, " is among ", threads, " threads, in a block of ", threads_);
  }
  Barrier& barrier = barriers_[id];
  if (barrier.arrived != 0 && barrier.threads != threads) fault("counts ", threads, " threads at ", describe(id));
  if ((barrier.arrived >> warp & 1) != 0) fault("comes a second time to ", describe(id));
  barrier.threads = threads;
  barrier.arrived |= 1U << warp;
  barrier.waiting |= waits ? 1U << warp : 0;
  ordering_.release(lanes_of(warp), barrier.clock);
  if (__builtin_popcount(barrier.arrived) * warp_size < threads) return 0;
  for (int other = 0; other < max_warps; ++other) {
    if ((barrier.waiting >> other & 1) != 0) ordering_.acquire(lanes_of(other), barrier.clock);
  }
  barrier.clock.clear();
  barrier.arrived = 0;
  return std::exchange(barrier.waiting, 0);
}

std::string NamedBarriers::describe(int id) const {
  const Barrier& barrier = barriers_[id];
  return concat("barrier ", id, ", which has had ", __builtin_popcount(barrier.arrived) * warp_size, " of its ",
                barrier.threads, " threads");
}

}  // namespace tile::emulator
