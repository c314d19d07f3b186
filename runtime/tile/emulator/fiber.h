// Threads of execution that take turns on one host thread.
#pragma once

#include <cstddef>

namespace tile::emulator {

class Fiber {
 public:
  /// Stands for the caller's own stack, so that other fibers can switch back to it.
  Fiber();
  /// Runs `body`, which must never return, from the first switch to it. Throws std::bad_alloc if it gets no stack.
  explicit Fiber(void (*body)());
  /// Drops whatever is on the fiber's stack, without unwinding it.
  ~Fiber();

  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Suspends this fiber, which must be the running one, until another switches back.
  void switch_to(Fiber& next);

 private:
  static void start();
  void arrive();

  void* context_ = nullptr;   ///< The saved stack pointer, or a ucontext_t.
  void (*body_)() = nullptr;  ///< Null once it has started.
  void* mapping_ = nullptr;

  // What the sanitizers need to follow a switch.
  const void* stack_bottom_ = nullptr;
  size_t stack_size_ = 0;
  [[maybe_unused]] void* sanitizer_state_ = nullptr;
  [[maybe_unused]] Fiber* previous_ = nullptr;
};

}  // namespace tile::emulator
