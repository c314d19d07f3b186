// The instructions that sm_90a adds, but for `wgmma` itself.
#pragma once

#include "tile/device/ptx/group_mma.h"
#include "tile/device/types.h"

namespace tile::device::ptx {

template <int Count>
TILE_DEVICE void shrink_registers(Line) {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count>
TILE_DEVICE void grow_registers(Line) {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

template <int Count, bool Transposed>
TILE_DEVICE void store_matrices(u32 address, const Chunk<4 * Count>& chunk, Line) {
  const u32* w = chunk.words;
#define TILE_STMATRIX(form, words, ...)                                                                          \
  if constexpr (Transposed) {                                                                                    \
    asm volatile("stmatrix.sync.aligned.m8n8." form ".trans.shared.b16 [%0], " words ::"r"(address), __VA_ARGS__ \
                 : "memory");                                                                                    \
  } else {                                                                                                       \
    asm volatile("stmatrix.sync.aligned.m8n8." form ".shared.b16 [%0], " words ::"r"(address), __VA_ARGS__       \
                 : "memory");                                                                                    \
  }
  if constexpr (Count == 1) {
    TILE_STMATRIX("x1", "{%1};", "r"(w[0]))
  } else if constexpr (Count == 2) {
    TILE_STMATRIX("x2", "{%1, %2};", "r"(w[0]), "r"(w[1]))
  } else {
    TILE_STMATRIX("x4", "{%1, %2, %3, %4};", "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]))
  }
#undef TILE_STMATRIX
}

TILE_DEVICE void init_barrier(u32 barrier, int count, Line) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(count) : "memory");
}

TILE_DEVICE void arrive(u32 barrier, Line) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

TILE_DEVICE void expect_bytes(u32 barrier, int bytes, Line) {
  asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

TILE_DEVICE void arrive_expecting(u32 barrier, int bytes, Line) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

TILE_DEVICE void arrive_after_copies(u32 barrier, Line) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

TILE_DEVICE void wait_phase(u32 barrier, int parity, Line) {
  asm volatile(
      "{ .reg .pred over; AGAIN: mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; @!over bra AGAIN; }" ::"r"(
          barrier),
      "r"(parity)
      : "memory");
}

TILE_DEVICE bool is_phase_over(u32 barrier, int parity, Line) {
  u32 is_over;
  asm volatile("{ .reg .pred over; mbarrier.test_wait.parity.shared::cta.b64 over, [%1], %2; selp.u32 %0, 1, 0, over; }"
               : "=r"(is_over)
               : "r"(barrier), "r"(parity)
               : "memory");
  return is_over != 0;
}

TILE_DEVICE void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Calls `copy` with the rank's spelling, and the names and operands of the coordinates, which follow three others.
// clang-format off
#define TILE_BY_RANK(copy)                                                                                     \
  if constexpr (Rank == 1) { copy("1d", "%3", "r"(at[0])); }                                                   \
  else if constexpr (Rank == 2) { copy("2d", "%3, %4", "r"(at[0]), "r"(at[1])); }                              \
  else if constexpr (Rank == 3) { copy("3d", "%3, %4, %5", "r"(at[0]), "r"(at[1]), "r"(at[2])); }              \
  else if constexpr (Rank == 4) { copy("4d", "%3, %4, %5, %6", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3])); } \
  else { copy("5d", "%3, %4, %5, %6, %7", "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4])); }
#define TILE_LOAD_BOX(rank, names, ...)                                                                        \
  asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes"             \
               " [%0], [%1, {" names "}], [%2];" ::"r"(address), "l"(&map), "r"(barrier), __VA_ARGS__ : "memory")
#define TILE_STORE_BOX(rank, names, ...)                                                                       \
  asm volatile("cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%1, {" names "}], [%0];"          \
               ::"r"(address), "l"(&map), "n"(0), __VA_ARGS__ : "memory")
// clang-format on

template <int Rank>
TILE_DEVICE void load_box(u32 address, const TensorMap& map, u32 barrier, const int* at, Line) {
  TILE_BY_RANK(TILE_LOAD_BOX);
}

template <int Rank>
TILE_DEVICE void store_box(const TensorMap& map, u32 address, const int* at, Line) {
  TILE_BY_RANK(TILE_STORE_BOX);
}

#undef TILE_BY_RANK
#undef TILE_LOAD_BOX
#undef TILE_STORE_BOX

TILE_DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

template <int Pending>
TILE_DEVICE void wait_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/// The field of a descriptor that says where the operand starts.
TILE_DEVICE u32 operand_start(u32 address) { return (address & 0x3ffff) >> 4; }

TILE_DEVICE void fence_products(Line) { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TILE_DEVICE void commit_products(Line) { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
TILE_DEVICE void wait_products(Line) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

template <class Word>
TILE_DEVICE void pin(Word& word) {
  if constexpr (is_same<Word, float>) {
    asm volatile("" : "+f"(word)::"memory");
  } else {
    asm volatile("" : "+r"(word)::"memory");
  }
}

}  // namespace tile::device::ptx
