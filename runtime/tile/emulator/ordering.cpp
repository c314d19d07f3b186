#include "tile/emulator/ordering.h"

#include <algorithm>

#include "tile/emulator/fault.h"

namespace tile::emulator {
namespace {

u32 time_in(const std::vector<u32>& times, size_t slot) { return slot < times.size() ? times[slot] : 0; }

void raise_time(std::vector<u32>& times, size_t slot, u32 time) {
  if (times.size() <= slot) times.resize(slot + 1);
  times[slot] = std::max(times[slot], time);
}

void raise_times(std::vector<u32>& times, const std::vector<u32>& others) {
  using Four [[gnu::vector_size(16), gnu::aligned(4), gnu::may_alias]] = int;  // Times are below 2^31.
  const size_t size = others.size();
  if (times.size() < size) times.resize(size);
  size_t slot = 0;
  for (; slot + 4 <= size; slot += 4) {
    Four& own = *reinterpret_cast<Four*>(&times[slot]);
    const Four other = *reinterpret_cast<const Four*>(&others[slot]);
    own = own > other ? own : other;
  }
  for (; slot < size; ++slot) times[slot] = std::max(times[slot], others[slot]);
}

}  // namespace

void Clock::join(const Clock& other) {
  raise_times(seen, other.seen);
  raise_times(fenced, other.fenced);
}

void Clock::clear() {
  seen.clear();
  fenced.clear();
}

Ordering::Ordering(int threads) : threads_(threads), times_(threads), thread_clocks_(threads) {}

void Ordering::start_block() {
  std::fill(times_.begin(), times_.end(), 1);
  last_barrier_ = 1;
  last_warp_barrier_ = {};
  agents_.clear();
  if (!has_clocks_) return;
  for (Clock& clock : warp_clocks_) clock.clear();
  for (Clock& clock : thread_clocks_) clock.clear();
  has_clocks_ = false;
}

/// Sets some threads to `step` after the latest of their times, and gives that time.
u32 Ordering::level(int first, int count, u32 step) {
  const auto begin = times_.begin() + first;
  const u32 time = *std::max_element(begin, begin + count) + step;
  if (time >= end_of_time) fault("has passed ", end_of_time, " barriers, and does not seem to end");
  std::fill_n(begin, count, time);
  return time;
}

void Ordering::pass_barrier() {
  last_barrier_ = level(0, threads_, 1);
  if (!has_clocks_) return;
  Clock all;
  for (int warp = 0; warp < threads_ / warp_size; ++warp) release(lanes_of(warp), all);
  std::fill_n(warp_clocks_.begin(), threads_ / warp_size, all);
}

void Ordering::pass_warp_barrier(int warp) {
  last_warp_barrier_[warp] = level(warp * warp_size, warp_size, 1);
  if (!has_clocks_) return;
  for (int thread = warp * warp_size; thread < (warp + 1) * warp_size; ++thread) {
    warp_clocks_[warp].join(thread_clocks_[thread]);
    thread_clocks_[thread].clear();
  }
}

void Ordering::converge(int warp) {
  if (has_clocks_) level(warp * warp_size, warp_size, 0);
}

int Ordering::add_agent(Agent kind) {
  agents_.push_back(kind);
  const int agent = crowd + static_cast<int>(agents_.size());
  if (agent == max_makers) fault("uses more barriers and storing threads than the emulator can follow");
  return agent;
}

Clock& Ordering::clock_of(int who) {
  has_clocks_ = true;
  return who < max_threads ? thread_clocks_[who] : warp_clocks_[warp_of(who)];
}

void Ordering::release(int who, Clock& clock) {
  const int warp = warp_of(who);
  if (who < max_threads) {
    clock.join(clock_of(who));
    raise_time(clock.seen, slot_of(who), level(who, 1, 1));
  } else {
    pass_warp_barrier(warp);
  }
  clock.join(clock_of(lanes_of(warp)));
  raise_time(clock.seen, slot_of(lanes_of(warp)), last_warp_barrier_[warp]);
}

void Ordering::acquire(int who, const Clock& clock) { clock_of(who).join(clock); }

void Ordering::fence(int thread) {
  const int warp = warp_of(thread);
  Clock& own = clock_of(thread);
  raise_times(own.fenced, own.seen);
  raise_times(own.fenced, warp_clocks_[warp].seen);
  raise_time(own.fenced, slot_of(lanes_of(warp)), last_warp_barrier_[warp]);
  raise_time(own.fenced, slot_of(thread), level(thread, 1, 1));
  raise_time(own.fenced, 0, last_barrier_);
}

void Ordering::finish(int agent, u32 time, Clock& clock) const { raise_time(clock.seen, slot_of(agent), time); }
void Ordering::finish(int agent, u32 time, int who) { finish(agent, time, clock_of(who)); }

bool Ordering::knows(Times times, int maker, u32 time, int who) const {
  const std::vector<u32>& shared = warp_clocks_[warp_of(who)].*times;
  const std::vector<u32>& own = who < max_threads ? thread_clocks_[who].*times : shared;
  const auto covers = [&](int slot) { return time < time_in(shared, slot) || time < time_in(own, slot); };
  const auto every_lane = [](int warp, const auto& holds) {
    int lane = 0;
    while (lane < warp_size && holds(warp * warp_size + lane)) ++lane;
    return lane == warp_size;
  };
  if (covers(slot_of(maker))) return true;
  if (maker < crowd && (covers(0) || covers(slot_of(lanes_of(warp_of(maker)))))) return true;
  if (maker >= max_threads && maker < crowd &&
      every_lane(warp_of(maker), [&](int thread) { return covers(slot_of(thread)); })) {
    return true;
  }
  return who >= max_threads && every_lane(warp_of(who), [&](int thread) { return knows(times, maker, time, thread); });
}

}  // namespace tile::emulator
