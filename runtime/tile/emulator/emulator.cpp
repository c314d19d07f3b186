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

void wait_copies(int pending) {
  block->shared().wait_copies(block->thread(), pending, block->ordering().time_of(block->thread()));
}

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

int block_count() { return static_cast<int>(block->launch().blocks); }

void named_barrier(int id, int threads, bool waits, Line line) {
  block->wait({waits ? Kind::NamedBarrier : Kind::Signal, line, nullptr, static_cast<u32>(threads), id});
}

void set_registers(int count, Line line) { block->wait({Kind::SetRegisters, line, nullptr, 0, count}); }

void store_matrices(u32 address, const u32* from, int count, bool transposed, Line line) {
  block->wait({Kind::StoreMatrices, line, nullptr, address, count, transposed, nullptr, from});
}

void init_barrier(u32 address, int count, Line line) {
  block->attempt(Use::Write, line, [=](Access access) { block->phases().init(address, count, access); });
}

void expect_bytes(u32 address, int bytes, Line line) {
  block->attempt(Use::Read, line, [=](Access access) { block->phases().expect_bytes(address, bytes, access); });
}

void arrive(u32 address, Line line) {
  block->attempt(Use::Read, line, [=](Access access) { block->phases().arrive(address, access); });
}

void arrive_after_copies(u32 address, Line line) {
  block->attempt(Use::Read, line, [=](Access access) { block->phases().arrive_after_copies(address, access); });
}

void wait_phase(u32 address, int parity, Line line) { block->wait({Kind::Phase, line, nullptr, address, parity}); }

bool is_phase_over(u32 address, int parity, Line line) {
  bool is_over = false;
  block->attempt(Use::Read, line, [&](Access access) { is_over = block->phases().try_wait(address, parity, access); });
  return is_over;
}

void fence_async_proxy() {
  block->attempt(Use::Read, 0, [](Access access) { block->ordering().fence(access.who); });
}

void load_box(u32 address, const device::TensorMap& map, u32 barrier, const int* start, int rank, Line line) {
  block->attempt(Use::Write, line,
                 [&](Access access) { block->boxes().load(address, map, barrier, start, rank, access); });
}

void store_box(const device::TensorMap& map, u32 address, const int* start, int rank, Line line) {
  block->attempt(Use::Read, line, [&](Access access) { block->boxes().store(map, address, start, rank, access); });
}

void commit_stores() { block->boxes().commit_stores(block->thread()); }
void wait_stores(int pending) { block->boxes().wait_stores(block->thread(), pending); }

void group_mma(const GroupProduct& product, Line line) {
  Wait wait = {Kind::GroupMma, line};
  wait.product = &product;
  block->wait(wait);
}

void fence_products(Line line) { block->wait({Kind::FenceProducts, line}); }
void commit_products(Line line) { block->wait({Kind::CommitProducts, line}); }
void wait_products(int pending, Line line) { block->wait({Kind::WaitProducts, line, nullptr, 0, pending}); }

constexpr Services services = {thread_id,
                               block_id,
                               barrier,
                               warp_barrier,
                               shuffle,
                               load_matrices,
                               mma,
                               load_global,
                               store_global,
                               check_atomic,
                               load_shared,
                               store_shared,
                               shared_add,
                               copy_async,
                               commit_copies,
                               wait_copies,
                               print,
                               fail,
                               block_count,
                               named_barrier,
                               set_registers,
                               store_matrices,
                               init_barrier,
                               expect_bytes,
                               arrive,
                               arrive_after_copies,
                               wait_phase,
                               is_phase_over,
                               fence_async_proxy,
                               load_box,
                               store_box,
                               commit_stores,
                               wait_stores,
                               group_mma,
                               fence_products,
                               commit_products,
                               wait_products};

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
