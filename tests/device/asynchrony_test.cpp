// The emulator's checks of barriers, boxes and products: a right pipeline passes, and each single mistake in it fails.
#include <doctest/doctest.h>

#include "device/harness.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

enum class Slip {
  None,
  NoInitBarrier,
  NoInitFence,
  TooFewBytes,
  TooManyBytes,
  NoEmptyWait,
  NoFullWait,
  WrongParity,
  EarlyRelease,
  MisalignedBox,
  MisalignedStart,
  BadMap,
  NoProductFence,
  NoCommit,
  TouchedSums,
  ReadSums,
  TouchedOperand,
  BadStart,
  BadStride,
  NoBase,
  NoStoreFence,
  NoStoreBarrier,
  OverwrittenStore,
  NoStoreWait,
  UnawaitedLoad,
  OverwrittenBarrier,
  GreedyRegisters,
};

/// A producer feeds a warpgroup three tiles of ones through one stage. Their sum goes out as a box.
class SlipperyPipeline {
 public:
  explicit SlipperyPipeline(Slip slip) : slip_(slip) {
    std::fill(std::begin(ones_), std::end(ones_), dev::f16{0x3c00});
    in_map_ = emulator::make_tensor_map({ones_, 2, 2, 128, {is(Slip::BadMap) ? 32 : 64, 64}, {64, 64}, {2, 128}});
    out_map_ = emulator::make_tensor_map({out, 1, 4, 0, {128}, {128}, {4}});
  }

  std::string run() {
    return emulate({{readable("ones", ones_), writable("out", out)}, 384, 10240},
                   [this](int t, dev::u32 s) {
                     if (t == 0) dev::init_barrier(s + full, 1), dev::init_barrier(s + empty, 1);
                     if (t == 0 && is(Slip::OverwrittenBarrier)) dev::write_shared(s + empty, 0);
                     if (!is(Slip::NoInitFence)) dev::fence_async_proxy();
                     if (!is(Slip::NoInitBarrier)) dev::barrier();
                     if (t >= 128) dev::shrink_registers<136>();
                     if (t < 128) is(Slip::GreedyRegisters) ? dev::grow_registers<240>() : dev::grow_registers<232>();
                     if (t < 128) consume(t, s);
                     if (t == 128) produce(s);
                   })
        .error;
  }

  alignas(16) float out[128] = {};

 private:
  static constexpr dev::u32 staging = 8192, full = 9216, empty = full + 8;

  bool is(Slip slip) const { return slip_ == slip; }

  void produce(dev::u32 s) const {
    for (int trip = 0; trip < (is(Slip::UnawaitedLoad) ? 4 : 3); ++trip) {
      if (!is(Slip::NoEmptyWait)) dev::wait_phase(s + empty, ~trip & 1);
      dev::arrive_expecting(s + full, is(Slip::TooFewBytes) ? 4096 : is(Slip::TooManyBytes) ? 8208 : 8192);
      dev::load_box<2>(s + (is(Slip::MisalignedBox) ? 128 : 0), in_map_, s + full,
                       {is(Slip::MisalignedStart) ? 4 : 0, 0});
    }
  }

  void consume(int t, dev::u32 s) const {
    float acc[4] = {};
    dev::Packed<dev::f16, 8> a;
    std::fill(std::begin(a.words), std::end(a.words), 0x3c003c00);
    const dev::u32 start = is(Slip::NoBase) ? 0 : s + (is(Slip::BadStart) ? 112 : 32);
    const dev::u64 tile = dev::describe<128>(start, 16, is(Slip::BadStride) ? 512 : 1024);
    float early = 0;
    for (int trip = 0; trip < 3; ++trip) {
      if (trip == 0 || !is(Slip::NoFullWait)) dev::wait_phase(s + full, is(Slip::WrongParity) ? 0 : trip & 1);
      if (trip == 0 || !is(Slip::NoProductFence)) dev::fence_products();
      dev::group_mma<8, dev::f16, false, false>(acc, 0, tile, tile, true);
      dev::group_mma_registers<8, false>(acc, 0, a, 0, tile, true);
      if (!is(Slip::NoCommit)) dev::commit_products();
      if (is(Slip::EarlyRelease) && t == 0) dev::arrive(s + empty);
      if (is(Slip::TouchedSums) && t == 70) acc[3] *= early + 2;
      if (is(Slip::TouchedOperand) && t == 70) a.words[1] = 0;
      early = acc[0];
      dev::wait_products<0>();
      if (!is(Slip::EarlyRelease) && t == 0) dev::arrive(s + empty);
    }
    dev::write_shared(s + staging + 4 * t, is(Slip::ReadSums) ? early : acc[t % 4]);
    if (!is(Slip::NoStoreFence)) dev::fence_async_proxy();
    is(Slip::NoStoreBarrier) ? dev::warp_barrier() : dev::barrier_among(1, 128);
    if (t != 127) return;
    dev::store_box<1>(out_map_, s + staging, {0});
    dev::commit_stores();
    if (is(Slip::NoStoreWait)) return;
    is(Slip::OverwrittenStore) ? dev::wait_stores<1>() : dev::wait_stores<0>();
    dev::write_shared(s + staging, 0.0F);
  }

  Slip slip_;
  alignas(16) dev::f16 ones_[64 * 64];
  dev::TensorMap in_map_;
  dev::TensorMap out_map_;
};

TEST_CASE("a pipeline of boxes and products passes, and sums that are read early are NaN") {
  SlipperyPipeline right(Slip::None);
  CHECK(right.run() == "");
  CHECK(std::count(std::begin(right.out), std::end(right.out), 96) == 128);
  SlipperyPipeline early(Slip::ReadSums);
  CHECK(early.run() == "");
  CHECK(dev::unordered(early.out[5], 0));
}

TEST_CASE("each mistake in a pipeline of boxes and products is named") {
  const std::pair<Slip, const char*> slips[] = {
      {Slip::NoInitBarrier, "which thread 0 wrote"},
      {Slip::NoInitFence, "no `fence_async_proxy` between"},
      {Slip::TooFewBytes,
       "too many bytes at the barrier at byte 9216, whose phase 0 has had 1 of its 1 arrivals and 8192 of its 4096"},
      {Slip::TooManyBytes, "8192 of its 8208 bytes"},
      {Slip::TooManyBytes, "a deadlock"},
      {Slip::NoEmptyWait, "where the `load_box` that started"},
      {Slip::NoFullWait, "where the `load_box` that started"},
      {Slip::WrongParity, "where the `load_box` that started"},
      {Slip::EarlyRelease, "where the product that started"},
      {Slip::MisalignedBox, "must be a multiple of 1024"},
      {Slip::MisalignedStart, "must be a multiple of 16 bytes"},
      {Slip::BadMap, "rows of 64 bytes and a swizzle of 128"},
      {Slip::NoProductFence, "no `fence_products`"},
      {Slip::NoCommit, "where the product that started"},
      {Slip::TouchedSums, "were changed before `wait_products`, by thread 70"},
      {Slip::TouchedOperand, "the operand's registers of the product"},
      {Slip::BadStart, "bad descriptor: a start of 112"},
      {Slip::BadStride, "bad descriptor"},
      {Slip::NoBase, "bad descriptor: its address"},
      {Slip::NoStoreFence, "no `fence_async_proxy` between"},
      {Slip::NoStoreBarrier, "a race"},
      {Slip::OverwrittenStore, "where the `store_box` that started"},
      {Slip::NoStoreWait, "has ended without `commit_stores` and `wait_stores`"},
      {Slip::UnawaitedLoad, "no thread has waited for the `load_box`"},
      {Slip::OverwrittenBarrier, "has been overwritten"},
      {Slip::GreedyRegisters, "for registers"},
  };
  for (const auto& slip : slips) {
    INFO(static_cast<int>(slip.first));
    CHECK_CONTAINS(SlipperyPipeline(slip.first).run(), slip.second);
  }
}

enum class Handover { EveryLane, OneLaneAfterBarrier, OneLane, Named, ReadAgain };

/// Warps 1 and 2 read a word, each at its own time, and tell thread 0, which overwrites it.
std::string error_of_handover(Handover how) {
  return emulate({.threads = 96, .shared_bytes = 16},
                 [how](int t, dev::u32 s) {
                   const bool every_lane = how == Handover::EveryLane || how == Handover::ReadAgain;
                   if (t == 0) dev::init_barrier(s + 8, every_lane ? 64 : 2);
                   dev::barrier();
                   if (t < 32) {
                     how == Handover::Named ? dev::barrier_among(3, 96) : dev::wait_phase(s + 8, 0);
                     if (t == 0) dev::write_shared(s, 1);
                     return;
                   }
                   for (int i = 0; i < t / 32 * 3; ++i) dev::warp_barrier();
                   dev::read_shared<int>(s);
                   if (how == Handover::Named) return dev::signal_barrier(3, 96);
                   if (how == Handover::OneLaneAfterBarrier) dev::warp_barrier();
                   if (every_lane || t % 32 == 0) dev::arrive(s + 8);
                   if (how == Handover::ReadAgain && t == 40) dev::read_shared<int>(s);
                 })
      .error;
}

TEST_CASE("an arrival orders what its thread has done or has met, and no more") {
  CHECK(error_of_handover(Handover::EveryLane) == "");
  CHECK(error_of_handover(Handover::OneLaneAfterBarrier) == "");
  CHECK(error_of_handover(Handover::Named) == "");
  CHECK_CONTAINS(error_of_handover(Handover::OneLane), "a race");
  CHECK_CONTAINS(error_of_handover(Handover::ReadAgain), "which thread 40 read");
}

TEST_CASE("copies that arrive on their own need a fence before a product, and no barrier waits for a product") {
  alignas(16) const float zeros[4] = {};
  const auto error_of = [&](bool fences, bool waits) {
    return emulate({{readable("zeros", zeros)}, 128, 2056},
                   [&](int t, dev::u32 s) {
                     if (t == 0) dev::init_barrier(s + 2048, 128);
                     dev::barrier();
                     dev::copy_async<16>(s + 16 * t, zeros);
                     dev::arrive_after_copies(s + 2048);
                     dev::wait_phase(s + 2048, 0);
                     if (fences) dev::fence_async_proxy();
                     float acc[4];
                     dev::fence_products();
                     dev::group_mma<8, float, false, false>(acc, 0, dev::describe<32>(s, 16, 256),
                                                            dev::describe<32>(s, 16, 256), false);
                     dev::commit_products();
                     if (waits) dev::wait_products<0>();
                     dev::barrier();
                     dev::write_shared(s + 16 * t, 1);
                   })
        .error;
  };
  CHECK(error_of(true, true) == "");
  CHECK_CONTAINS(error_of(false, true), "no `fence_async_proxy` between");
  CHECK_CONTAINS(error_of(true, false), "where the product that started");
}

TEST_CASE("a named barrier must get the threads that it counts") {
  const auto error_of = [](const Body& body) { return emulate({.threads = 96}, body).error; };
  CHECK_CONTAINS(error_of([](int t, dev::u32) { t < 64 ? dev::barrier_among(1, 96) : dev::barrier(); }),
                 "barrier 1, which has had 64 of its 96 threads");
  CHECK_CONTAINS(error_of([](int t, dev::u32) { dev::barrier_among(1, t < 32 ? 96 : 64); }), "counts 64 threads");
  CHECK_CONTAINS(error_of([](int, dev::u32) { dev::signal_barrier(1, 96), dev::signal_barrier(1, 96); }),
                 "a second time");
  CHECK_CONTAINS(error_of([](int, dev::u32) { dev::barrier_among(0, 96); }), "not from 1 to 15");
}

}  // namespace
}  // namespace tile::testing
