#include "tile/emulator/fiber.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

#ifdef __has_feature
#define TILE_HAS_FEATURE(name) __has_feature(name)
#else
#define TILE_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || TILE_HAS_FEATURE(address_sanitizer)
#define TILE_ASAN
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#elif defined(__SANITIZE_THREAD__) || TILE_HAS_FEATURE(thread_sanitizer)
#define TILE_TSAN
#include <sanitizer/tsan_interface.h>
#endif

// tile_switch_stack saves the registers that a call preserves on this stack, and restores them from the other one.
// swapcontext does the same, but also makes a system call for the signal mask.
#if defined(__ELF__) && defined(__x86_64__) && !defined(TILE_PORTABLE_FIBERS)
#define TILE_SAVED_WORDS 8  // With the return address, and the slot of a caller's that keeps the stack aligned.
#define TILE_RETURN_WORD 6
#define TILE_SWITCH_CODE                                               \
  "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n" \
  "mov %rsp, (%rdi); mov %rsi, %rsp\n"                                 \
  "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
#elif defined(__ELF__) && defined(__aarch64__) && !defined(TILE_PORTABLE_FIBERS)
#define TILE_SAVED_WORDS 20
#define TILE_RETURN_WORD 1
#define TILE_SWITCH_CODE                                                                                    \
  "stp x29, x30, [sp, #-160]!; stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]\n" \
  "stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]; stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]\n"     \
  "stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]\n"                                                    \
  "mov x2, sp; str x2, [x0]; mov sp, x1\n"                                                                  \
  "ldp d14, d15, [sp, #144]; ldp d12, d13, [sp, #128]; ldp d10, d11, [sp, #112]; ldp d8, d9, [sp, #96]\n"   \
  "ldp x27, x28, [sp, #80]; ldp x25, x26, [sp, #64]; ldp x23, x24, [sp, #48]; ldp x21, x22, [sp, #32]\n"    \
  "ldp x19, x20, [sp, #16]; ldp x29, x30, [sp], #160; ret\n"
#else
#include <ucontext.h>
#endif

#ifdef TILE_SWITCH_CODE
asm(".pushsection .text\n.p2align 4\n.globl tile_switch_stack\n.hidden tile_switch_stack\n"
    ".type tile_switch_stack, %function\ntile_switch_stack:\n" TILE_SWITCH_CODE ".popsection\n");
extern "C" void tile_switch_stack(void** saved, void* next);
#endif

namespace tile::emulator {
namespace {

// A GPU thread may have 512 KiB of local memory. Pages that are never touched cost nothing.
constexpr size_t guard_bytes = size_t{64} << 10;
constexpr size_t stack_bytes = size_t{1} << 20;

thread_local Fiber* starting = nullptr;

#ifdef TILE_SWITCH_CODE

void* make_host_context() { return nullptr; }
void free_context(void* /*context*/) {}
void switch_context(void*& saved, void* next) { tile_switch_stack(&saved, next); }

void* make_context(char* bottom, void (*start)()) {
  // Stacks end at different offsets, or all their tops would compete for the same cache sets.
  thread_local size_t made = 0;
  auto* frame = reinterpret_cast<uintptr_t*>(bottom + stack_bytes - made++ % 32 * 704) - TILE_SAVED_WORDS;
  frame[TILE_RETURN_WORD] = reinterpret_cast<uintptr_t>(start);
  return frame;
}

#else

void* make_host_context() { return new ucontext_t{}; }
void free_context(void* context) { delete static_cast<ucontext_t*>(context); }

void switch_context(void*& saved, void* next) {
  swapcontext(static_cast<ucontext_t*>(saved), static_cast<ucontext_t*>(next));
}

void* make_context(char* bottom, void (*start)()) {
  auto* context = new ucontext_t{};
  getcontext(context);
  context->uc_stack.ss_sp = bottom;
  context->uc_stack.ss_size = stack_bytes;
  makecontext(context, start, 0);
  return context;
}

#endif

}  // namespace

Fiber::Fiber() : context_(make_host_context()) {
#ifdef TILE_TSAN
  sanitizer_state_ = __tsan_get_current_fiber();
#endif
}

Fiber::Fiber(void (*body)()) : body_(body) {
  mapping_ = mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(mapping_, guard_bytes, PROT_NONE);
  char* bottom = static_cast<char*>(mapping_) + guard_bytes;
  stack_bottom_ = bottom;
  stack_size_ = stack_bytes;
  context_ = make_context(bottom, start);
#ifdef TILE_TSAN
  sanitizer_state_ = __tsan_create_fiber(0);
#endif
}

Fiber::~Fiber() {
  free_context(context_);
  if (mapping_ == nullptr) return;
#if defined(TILE_ASAN)
  // ASan frees a fiber's state when it is left for good, so pretend to visit it and to leave.
  void* own_state = nullptr;
  const void* own_bottom = nullptr;
  size_t own_size = 0;
  __sanitizer_start_switch_fiber(&own_state, stack_bottom_, stack_size_);
  __sanitizer_finish_switch_fiber(sanitizer_state_, &own_bottom, &own_size);
  __sanitizer_start_switch_fiber(nullptr, own_bottom, own_size);
  __sanitizer_finish_switch_fiber(own_state, nullptr, nullptr);
  __asan_unpoison_memory_region(stack_bottom_, stack_size_);
#elif defined(TILE_TSAN)
  __tsan_destroy_fiber(sanitizer_state_);
#endif
  munmap(mapping_, guard_bytes + stack_size_);
}

void Fiber::switch_to(Fiber& next) {
  if (next.body_ != nullptr) starting = &next;
  void* const target = next.context_;
#if defined(TILE_ASAN)
  next.previous_ = this;
  __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_bottom_, next.stack_size_);
#elif defined(TILE_TSAN)
  __tsan_switch_to_fiber(next.sanitizer_state_, 0);
#endif
  switch_context(context_, target);
  arrive();
}

void Fiber::start() {
  Fiber& self = *starting;
  self.arrive();
  std::exchange(self.body_, nullptr)();
}

void Fiber::arrive() {
#ifdef TILE_ASAN
  // This is also how the host's fiber learns where its stack is.
  __sanitizer_finish_switch_fiber(sanitizer_state_, &previous_->stack_bottom_, &previous_->stack_size_);
#endif
}

}  // namespace tile::emulator
