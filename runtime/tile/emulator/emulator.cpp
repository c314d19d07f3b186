// Connects the services that a kernel calls to the block that is running on this host thread.
#include "tile/emulator/emulator.h"

#include <climits>
#include <cstdarg>
#include <cstdio>
#include <new>

#include "tile/emulator/block.h"

namespace tile::emulator {
namespace {

using Kind = Wait::Kind;

constexpr int max_shared_bytes = 1 << 20;

thread_local Block* block = nullptr;

int thread_id() { return block->thread(); }
int block_id() { return block->id(); }
void barrier(Line line) { block->wait({Kind::Barrier, line}); }
void warp_barrier(Line line) { block->wait({Kind::WarpBarrier, line}); }

u32 shuffle(u32 word, int lane, Line line) {
  block->wait({Kind::Shuffle, line, &word, word, lane});
  return word;
}

void load_matrices(u32* to, u32 address, int count, bool transposed, Line line) {
  block->wait({Kind::LoadMatrices, line, to, address, count, transposed});
}

void mma(const MmaForm& form, u32* c, const u32* a, const u32* b, Line line) {
  block->wait({Kind::Mma, line, c, 0, 0, false, &form, a, b});
}

void load_global(void* to, const void* p, int bytes, int used_from, int used_to, Line line) {
  block->attempt(Use::Read, line,
                 [=](Access access) { block->global().load(to, p, bytes, used_from, used_to, access); });
}

void store_global(void* p, const void* from, int bytes, Line line) {
  block->attempt(Use::Write, line, [=](Access access) { block->global().store(p, from, bytes, access); });
}

void check_atomic(const void* p, int bytes, Line line) {
  block->attempt(Use::Atomic, line, [=](Access access) { block->global().check_atomic(p, bytes, access); });
}

void load_shared(void* to, u32 address, int bytes, Line line) {
  block->attempt(Use::Read, line, [=](Access access) { block->shared().load(to, address, bytes, access); });
}

void store_shared(u32 address, const void* from, int bytes, Line line) {
  block->attempt(Use::Write, line, [=](Access access) { block->shared().store(address, from, bytes, access); });
}

void shared_add(u32 address, int value, Line line) {
  block->attempt(Use::Atomic, line, [=](Access access) { block->shared().add(address, value, access); });
}

void copy_async(u32 address, const void* from, int bytes, int valid_bytes, Line line) {
  block->attempt(Use::Copy, line, [=](Access access) {
    u8 data[16] = {};
    block->global().load_prefix(data, from, bytes, valid_bytes, {access.who, Use::Read, line});
    block->shared().store(address, data, bytes, access);
  });
}

void commit_copies() { block->shared().commit_copies(block->thread()); }
void wait_copies(int pending) { block->shared().wait_copies(block->thread(), pending); }

void print(const char* format, ...) {
  va_list values;
  va_start(values, format);
  std::string text(std::vsnprintf(nullptr, 0, format, values), '\0');
  va_end(values);
  va_start(values, format);
  std::vsnprintf(text.data(), text.size() + 1, format, values);
  va_end(values);
  block->outcome().printed += text;
}

void fail(const char* message) {
  block->outcome().error = *message != '\0' ? message : "the kernel failed";
  block->abandon();
}

constexpr Services services = {thread_id,  block_id,    barrier,       warp_barrier, shuffle,     load_matrices,
                               mma,        load_global, store_global,  check_atomic, load_shared, store_shared,
                               shared_add, copy_async,  commit_copies, wait_copies,  print,       fail};

/// A fiber is the same thread of every block.
void run_thread() {
  while (true) {
    block->launch().entry(services, block->launch().arguments);
    block->wait({Kind::End});
  }
}

std::string find_flaw(const Launch& launch) {
  if (launch.entry == nullptr) return "the launch has no kernel";
  if (launch.threads <= 0 || launch.threads > max_threads || launch.threads % warp_size != 0) {
    return concat("a block has ", launch.threads, " threads, but needs a multiple of 32 up to ", max_threads);
  }
  if (launch.blocks < 0 || launch.blocks > INT_MAX) return concat("a grid cannot have ", launch.blocks, " blocks");
  if (launch.shared_bytes < 0 || launch.shared_bytes > max_shared_bytes) {
    return concat("a block cannot have ", launch.shared_bytes, " bytes of shared memory");
  }
  return "";
}

}  // namespace

Outcome run(const Launch& launch) {
  Outcome outcome;
  outcome.error = find_flaw(launch);
  if (!outcome.ok() || launch.blocks == 0) return outcome;
  try {
    Block running(launch, outcome, run_thread);
    block = &running;
    for (int id = 0; id < launch.blocks && outcome.ok(); ++id) running.run(id);
    if (launch.count) outcome.counters = running.counters();
  } catch (const std::bad_alloc&) {
    outcome.error = "there is not enough memory to emulate a block";
  }
  block = nullptr;
  return outcome;
}

}  // namespace tile::emulator
