// Runs the compiler's work on other threads.
#include "driver/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>
#include <vector>

namespace tile {
namespace {

constexpr size_t stack_bytes = size_t{128} << 20;  // Address space: only the pages that are used take memory.

struct Pool {
  const std::function<void(size_t)>& work;
  std::vector<std::exception_ptr> errors;
  std::atomic<size_t> next = 0;
};

void* drain(void* shared) {
  Pool& pool = *static_cast<Pool*>(shared);
  for (size_t index = pool.next++; index < pool.errors.size(); index = pool.next++) {
    try {
      pool.work(index);
    } catch (...) {
      pool.errors[index] = std::current_exception();
      pool.next = pool.errors.size();
    }
  }
  return nullptr;
}

}  // namespace

size_t job_count() {
  const char* text = std::getenv("TILE_JOBS");
  if (const long jobs = text == nullptr ? 0 : std::strtol(text, nullptr, 10); jobs > 0)
    return static_cast<size_t>(jobs);
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<size_t>(CPU_COUNT(&cores)) : 1;
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  Pool pool{work, std::vector<std::exception_ptr>(count)};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  std::vector<pthread_t> threads;
  const size_t wanted = std::min(count, job_count());
  for (pthread_t thread; threads.size() < wanted && pthread_create(&thread, &attributes, drain, &pool) == 0;)
    threads.push_back(thread);
  pthread_attr_destroy(&attributes);
  if (threads.empty()) drain(&pool);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  for (const std::exception_ptr& error : pool.errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tile
