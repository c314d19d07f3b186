// Each check of the emulator fires on a wrong kernel and stays quiet on the right one, and its counters count.
#include <doctest/doctest.h>

#include <thread>

#include "device/harness.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

using dev::u32;

const Grid two_warps = {.threads = 64, .shared_bytes = 8192};

std::string error_of(const Grid& grid, const Body& body) { return emulate(grid, body).error; }

void scale(const float* x, float* y, dev::f16 factor, dev::i64 shift) {
  const int at = dev::block_id() * 64 + dev::thread_id();
  dev::store(y + at, dev::load(x + at) * dev::cast<float>(factor) + static_cast<float>(shift));
}

TEST_CASE("a kernel gets its arguments, and each thread of each block runs") {
  float x[192];
  float y[192] = {};
  for (int i = 0; i < 192; ++i) x[i] = static_cast<float>(i);
  const float* from = x;
  float* to = y;
  dev::f16 two = {0x4000};
  dev::i64 shift = 5;
  void* arguments[] = {&from, &to, &two, &shift};
  emulator::Launch launch = {emulator::enter<scale>, 3, 64, 0, arguments, {readable("x", x), writable("y", y)}};
  REQUIRE(emulator::run(launch).error == "");
  for (int i = 0; i < 192; ++i) CHECK(y[i] == 2 * i + 5);

  launch.threads = 48;
  CHECK_CONTAINS(emulator::run(launch).error, "needs a multiple of 32");
}

TEST_CASE("a global access must be in range, aligned, and allowed to write") {
  alignas(16) float x[31] = {};
  const Grid grid = {{readable("x", x)}};
  const std::string line = "line " + std::to_string(__LINE__ + 1);
  const std::string error = error_of(grid, [&](int t, u32) { dev::load(x + t); });
  CHECK(error == line + ": thread 31 of block 0 reads 4 bytes at byte 124 of `x` (124 bytes), which is out of range");

  float v[4] = {};
  CHECK_CONTAINS(error_of(grid, [&](int, u32) { dev::load_global<4>(v, 0, x + 28); }), "out of range");
  CHECK_CONTAINS(error_of(grid, [&](int, u32) { dev::load_global<4>(v, 0, x + 2); }), "misaligned");
  CHECK_CONTAINS(error_of(grid, [&](int, u32) { dev::load_unaligned<4>(v, 0, x + 25); }), "out of range");
  CHECK_CONTAINS(error_of(grid, [&](int, u32) { dev::store(x, 1); }), "read-only");
  CHECK_CONTAINS(error_of(grid, [&](int, u32) { dev::atomic_add(x, 1); }), "read-only");
  CHECK_CONTAINS(error_of({}, [&](int, u32) { dev::load(x); }), "out of range");
  CHECK(x[0] == 0);
}

TEST_CASE("a store may not touch the padding of a view") {
  alignas(16) float x[2 * 32] = {};
  emulator::Region view = writable("x", x);  // [2, 3, 6], with strides [32, -8, 1]
  view.bytes = sizeof(float) * (32 + 16 + 6);
  view.axes = {{2, 128}, {3, -32}, {6, 4}};
  view.element_bytes = 4;
  for (int at = 0; at < 54; ++at) {
    CAPTURE(at);
    const bool inside = at % 32 < 24 && at % 8 < 6;
    CHECK(contains(error_of({{view}}, [&](int, u32) { dev::store(x + at, 1); }), "padding") == !inside);
    CHECK(x[at] == (inside ? 1 : 0));
  }
  const float v[4] = {};
  CHECK_CONTAINS(error_of({{view}}, [&](int, u32) { dev::store_global<4>(x + 4, v, 0); }), "padding");
}

TEST_CASE("a shared access must be in range and aligned") {
  CHECK_CONTAINS(error_of(two_warps, [](int, u32 s) { dev::read_shared<float>(s + 8192); }), "out of range");
  CHECK_CONTAINS(error_of(two_warps, [](int, u32) { dev::read_shared<float>(0); }), "out of range");
  CHECK_CONTAINS(error_of(two_warps, [](int, u32 s) { dev::write_shared(s + 2, 1.0F); }), "misaligned");
  float v[4];
  CHECK_CONTAINS(error_of(two_warps, [&](int, u32 s) { dev::load_matrices<4, false>(v, 0, s + 8); }), "misaligned");
}

TEST_CASE("each block finds its shared memory poisoned") {
  int poisoned = 0;
  const Body body = [&](int t, u32 s) {
    poisoned += dev::unordered(dev::read_shared<float>(s + 4 * t), 0) ? 1 : 0;
    dev::write_shared(s + 4 * t, 1.0F);
  };
  CHECK(error_of({.shared_bytes = 128, .blocks = 2}, body) == "");
  CHECK(poisoned == 64);
}

enum class Sync { None, Shuffle, Warp, Block };
enum class Touch { Read, Write, Atomic };

/// Thread `first` touches a word, all synchronise, and thread `second` touches it.
std::string error_of_pair(bool shared, int first, Touch before, Sync sync, int second, Touch after) {
  int word[1] = {};
  const auto touch = [&](Touch how, u32 s, int value) {
    if (how == Touch::Read) shared ? dev::read_shared<int>(s) : dev::load(word);
    if (how == Touch::Write) shared ? dev::write_shared(s, value) : dev::store(word, value);
    if (how == Touch::Atomic) shared ? dev::shared_add(s, value) : static_cast<void>(dev::atomic_add(word, value));
  };
  return error_of({{writable("word", word)}, 64, 4}, [&](int t, u32 s) {
    if (t == first) touch(before, s, 1);
    if (sync == Sync::Shuffle) dev::shuffle(t, 0);
    if (sync == Sync::Warp) dev::warp_barrier();
    if (sync == Sync::Block) dev::barrier();
    if (t == second) touch(after, s, 2);
  });
}

TEST_CASE("two accesses race exactly when they conflict and no barrier covers both, whichever runs first") {
  const std::pair<int, int> pairs[] = {{3, 3}, {3, 5}, {5, 3}, {3, 40}, {40, 3}};
  for (const bool shared : {false, true}) {
    for (const auto& pair : pairs) {
      for (const Sync sync : {Sync::None, Sync::Shuffle, Sync::Warp, Sync::Block}) {
        const bool ordered = pair.first == pair.second || sync == Sync::Block ||
                             (sync == Sync::Warp && pair.first / 32 == pair.second / 32);
        for (int kinds = 0; kinds < 9; ++kinds) {
          const auto before = static_cast<Touch>(kinds / 3);
          const auto after = static_cast<Touch>(kinds % 3);
          const bool conflict = before != after || before == Touch::Write;
          const std::string error = error_of_pair(shared, pair.first, before, sync, pair.second, after);
          INFO(shared, " ", pair.first, " ", pair.second, " ", static_cast<int>(sync), " ", kinds, ": ", error);
          CHECK((conflict && !ordered ? contains(error, "a race") : error.empty()));
        }
      }
    }
  }
}

TEST_CASE("a write must follow every reader, and not only the last") {
  const Body body = [](int t, u32 s) {
    dev::read_shared<int>(s);
    dev::warp_barrier();
    if (t == 63) dev::write_shared(s, 1);
  };
  CHECK_CONTAINS(error_of(two_warps, body), "which warp 0 read");
}

TEST_CASE("load_matrices reads on behalf of the whole warp") {
  const auto body = [](bool synchronise) {
    return [=](int t, u32 s) {
      float v[4] = {};
      dev::store_shared<4>(s + 16 * t, v, 0);
      if (synchronise) dev::warp_barrier();
      dev::load_matrices<4, false>(v, 0, s + 16 * t);
    };
  };
  CHECK_CONTAINS(error_of(two_warps, body(false)), "a race");
  CHECK(error_of(two_warps, body(true)) == "");
}

TEST_CASE("threads may store one value together") {
  CHECK(error_of(two_warps, [](int, u32 s) { dev::write_shared(s, 7), dev::read_shared<int>(s); }) == "");
  const Body overwritten = [](int t, u32 s) {
    dev::write_shared(s, 7);
    if (t == 63) dev::write_shared(s, 8);
  };
  CHECK_CONTAINS(error_of(two_warps, overwritten), "a race");
  const Body unchanged_by_luck = [](int t, u32 s) {
    dev::write_shared(s, 7);
    dev::barrier();
    if (t == 0) dev::read_shared<int>(s);
    if (t == 1) dev::write_shared(s, 7);
  };
  CHECK_CONTAINS(error_of(two_warps, unchanged_by_luck), "a race");
}

TEST_CASE("a copy lands only at its wait, and only for its own thread") {
  alignas(16) const int x[4] = {1, 2, 3, 4};
  int seen = 0;
  const auto read_after_copies = [&](int reader, int offset) {
    return error_of({{readable("x", x)}, 32, 64}, [&](int t, u32 s) {
      if (t == 0) {
        dev::copy_async<16>(s, x, 8);
        dev::copy_async<4>(s + 16, static_cast<const int*>(nullptr), 0);
        dev::commit_copies();
        dev::copy_async<16>(s + 32, x);
        dev::commit_copies();
        dev::copy_async<8>(s + 48, x);
        dev::wait_copies<1>();
      }
      if (t == reader) seen = dev::read_shared<int>(s + offset);
    });
  };
  for (const auto& offset_and_value : {std::pair{4, 2}, {8, 0}, {16, 0}}) {
    CHECK(read_after_copies(0, offset_and_value.first) == "");
    CHECK(seen == offset_and_value.second);
  }
  CHECK_CONTAINS(read_after_copies(0, 32), "has not been waited for");
  CHECK_CONTAINS(read_after_copies(0, 48), "has not been waited for");
  CHECK_CONTAINS(read_after_copies(1, 0), "no barrier between");
}

TEST_CASE("threads that wait in different places are reported") {
  const Body one_warp_skips = [](int t, u32) {
    if (t < 32) dev::barrier();
  };
  CHECK_CONTAINS(error_of(two_warps, one_warp_skips), "thread 32 of block 0 has ended, but thread 0 waits");
  const Body two_barriers = [](int t, u32) {
    if (t < 32) dev::barrier();
    if (t >= 32) dev::barrier();
  };
  CHECK_CONTAINS(error_of(two_warps, two_barriers), "diverged");
  const Body partial_shuffle = [](int t, u32) {
    if (t != 7) dev::shuffle_xor(t, 1);
    dev::barrier();
  };
  CHECK_CONTAINS(error_of(two_warps, partial_shuffle), "but thread 0 waits at the `shuffle`");
}

TEST_CASE("waiting for a later block is a deadlock") {
  int flag[1] = {};
  const Body body = [&](int, u32) {
    if (dev::block_id() == 1) dev::atomic_xchg(flag, 1);
    while (dev::atomic_add<dev::Order::Acquire>(flag, 0) == 0) {
    }
  };
  CHECK_CONTAINS(error_of({.regions = {writable("flag", flag)}, .blocks = 2}, body), "a deadlock");
}

TEST_CASE("a kernel prints, and `fail` stops it") {
  const emulator::Outcome outcome = emulate(two_warps, [](int t, u32) {
    dev::print_text("100%s", 2);
    dev::print_lane("v", 2, 5, dev::cast<dev::f16>(1.5F));
    dev::print_lane("n", 2, -1, dev::cast<dev::i4>(-3));
    dev::print_lane("b", 2, -1, true);
    if (t == 0) dev::fail("50%d wrong");
  });
  CHECK(outcome.printed == "program 2: 100%s\nprogram 2: v[5] = 1.5\nprogram 2: n = -3\nprogram 2: b = true\n");
  CHECK(outcome.error == "50%d wrong");
}

TEST_CASE("global counters tell coalesced accesses from scattered ones") {
  alignas(32) float x[1024] = {};
  const emulator::Outcome outcome = emulate({{writable("x", x)}, 64}, [&](int t, u32) {
    float v[4];
    for (int i = 0; i < 2; ++i) dev::load_global<4>(v, 0, x + (256 * i + 4 * t));
    dev::barrier();
    dev::store(x + 16L * t, v[0]);
  });
  const emulator::Counters& counters = outcome.counters;
  CHECK(counters.global_loads.requests == 4);
  CHECK(counters.global_loads.bytes == 2048);
  CHECK(counters.global_loads.transactions == 2048 / 32);
  CHECK(counters.global_loads.by_width[16] == 128);
  CHECK(counters.global_stores.requests == 2);
  CHECK(counters.global_stores.transactions == 64);
  CHECK(counters.barriers == 1);
}

template <int V>
std::pair<int64_t, int64_t> wavefronts_and_conflicts(int stride) {
  float v[V];
  const Body body = [&](int t, u32 s) { dev::load_shared<V>(v, 0, s + t * stride); };
  const emulator::Counters counters = emulate({.shared_bytes = 4096}, body).counters;
  return {counters.shared_loads.transactions, counters.bank_conflicts};
}

TEST_CASE("bank conflicts follow the hardware's phases") {
  using Counts = std::pair<int64_t, int64_t>;
  CHECK(wavefronts_and_conflicts<1>(0) == Counts{1, 0});
  CHECK(wavefronts_and_conflicts<1>(4) == Counts{1, 0});
  CHECK(wavefronts_and_conflicts<1>(8) == Counts{2, 1});
  CHECK(wavefronts_and_conflicts<1>(128) == Counts{32, 31});
  CHECK(wavefronts_and_conflicts<2>(8) == Counts{2, 0});
  CHECK(wavefronts_and_conflicts<4>(16) == Counts{4, 0});
  CHECK(wavefronts_and_conflicts<4>(32) == Counts{8, 4});

  float v[4];
  const int line = __LINE__ + 2;
  const emulator::Outcome outcome = emulate({.shared_bytes = 4096}, [&](int t, u32 s) {
    dev::load_matrices<2, false>(v, 0, s + t * 128);
    dev::load_matrices<4, false>(v, 0, s + t * 128 + t % 8 * 16);
  });
  CHECK(outcome.counters.matrix_loads == 2);
  CHECK(outcome.counters.shared_loads.transactions == 16 + 4);
  CHECK(outcome.counters.conflict_lines == std::vector{line});
}

TEST_CASE("several host threads run grids at once") {
  int sums[4][1] = {};
  std::vector<std::thread> threads;
  for (auto& sum : sums) {
    threads.emplace_back([&sum] {
      emulate({{writable("sum", sum)}, 64, 0, 200}, [&](int t, u32) { dev::atomic_add(sum, dev::shuffle(t, 1)); });
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& sum : sums) CHECK(sum[0] == 200 * 32 * (1 + 33));
}

}  // namespace
}  // namespace tile::testing
