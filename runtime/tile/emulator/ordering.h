// Knows which of a block's accesses are sure to come before a thread's next one.
//
// Every thread has a time, which advances when it meets or signals others. An access is stamped with its maker and the
// maker's time. What the hardware does in the background has makers of its own, the agents, whose times count phases
// or groups. A `Clock` says for each maker up to what time its accesses are known to be over: a signal hands one on,
// and a wait takes it in. Block and warp barriers need no clock, so a kernel that has only those pays for none.
#pragma once

#include <array>
#include <vector>

#include "tile/emulator/services.h"

namespace tile::emulator {

inline constexpr int warp_size = 32;
inline constexpr int group_size = 4 * warp_size;
inline constexpr int max_threads = 1024;
inline constexpr int max_warps = max_threads / warp_size;

// Makers are numbered: the threads, the lanes of each warp together, a crowd of others, and the agents.
constexpr int lanes_of(int warp) { return max_threads + warp; }
constexpr int warp_of(int who) { return who < max_threads ? who / warp_size : who - max_threads; }
inline constexpr int crowd = lanes_of(max_warps);
inline constexpr int max_makers = 2048;
inline constexpr u32 end_of_time = (1U << 30) - 1;

enum class Agent : u8 { Copies, BoxLoads, BoxStores, Products };

struct Clock {
  std::vector<u32> seen;    ///< By slot. Those past the end are 0.
  std::vector<u32> fenced;  ///< The same, for what has also passed a `fence_async_proxy` on its way here.

  void join(const Clock& other);
  void clear();
};

class Ordering {
 public:
  explicit Ordering(int threads);

  void start_block();
  void pass_barrier();
  void pass_warp_barrier(int warp);
  /// The lanes execute one instruction together, which orders nothing.
  void converge(int warp);

  /// Gives a new maker.
  int add_agent(Agent kind);
  bool has_agents() const { return !agents_.empty(); }
  Agent kind_of(int agent) const { return agents_[agent - crowd - 1]; }

  // Below, `who` is a thread or `lanes_of(warp)`.

  u32 time_of(int who) const { return times_[who < max_threads ? who : warp_of(who) * warp_size]; }

  /// Adds to `clock` all that `who` has done or waited for.
  void release(int who, Clock& clock);
  void acquire(int who, const Clock& clock);
  void fence(int thread);
  /// The agent's work from before `time` is over: `clock` says so, or `who` learns it.
  void finish(int agent, u32 time, Clock& clock) const;
  void finish(int agent, u32 time, int who);

  bool is_before_barrier(int maker, u32 time) const { return time < last_barrier_ && maker < crowd; }

  /// Whether what `maker` did at `time` comes before what `who` does next.
  bool precedes(int maker, u32 time, int who) const {
    if (is_before_barrier(maker, time) || (maker == who && who < max_threads)) return true;
    if (warp_of(maker) == warp_of(who) && time < last_warp_barrier_[warp_of(who)]) return true;
    return is_signalled(maker, time, who);
  }

  bool is_signalled(int maker, u32 time, int who) const { return has_clocks_ && knows(&Clock::seen, maker, time, who); }
  bool is_fenced(int maker, u32 time, int who) const { return knows(&Clock::fenced, maker, time, who); }

 private:
  using Times = std::vector<u32> Clock::*;

  /// Slot 0 stands for every thread.
  int slot_of(int maker) const { return 1 + (maker < max_threads ? maker : maker - max_threads + threads_); }
  Clock& clock_of(int who);
  bool knows(Times times, int maker, u32 time, int who) const;
  u32 level(int first, int count, u32 step);

  int threads_;
  std::vector<u32> times_;
  u32 last_barrier_ = 1;
  std::array<u32, max_warps> last_warp_barrier_{};
  std::vector<Agent> agents_;
  bool has_clocks_ = false;
  std::array<Clock, max_warps> warp_clocks_;
  std::vector<Clock> thread_clocks_;  ///< What each knows besides its warp's clock.
};

}  // namespace tile::emulator
