// Runs the compiler's work on other threads, whose stacks are deep enough for any program within the limits.
#pragma once

#include <cstddef>
#include <functional>

namespace tile {

/// `$TILE_JOBS`, or else the number of cores that this process may use.
size_t job_count();

/// Calls `work(0)` to `work(count - 1)`, and waits. If some throw, it starts no more, and throws the earliest's.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

inline void on_deep_stack(const std::function<void()>& work) {
  parallel_for(1, [&work](size_t) { work(); });
}

}  // namespace tile
