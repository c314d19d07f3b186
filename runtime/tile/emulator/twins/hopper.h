// Host twins of tile/device/ptx/hopper.h and group_mma.h.
#pragma once

#include "tile/emulator/twins/warps.h"

namespace tile::device::ptx {

template <int Count>
void shrink_registers(Line line) {
  emulator::services().set_registers(Count, line);
}

template <int Count>
void grow_registers(Line line) {
  emulator::services().set_registers(Count, line);
}

template <int Count, bool Transposed>
void store_matrices(u32 address, const Chunk<4 * Count>& chunk, Line line) {
  emulator::services().store_matrices(address, chunk.words, Count, Transposed, line);
}

inline void init_barrier(u32 barrier, int count, Line line) { emulator::services().init_barrier(barrier, count, line); }
inline void arrive(u32 barrier, Line line) { emulator::services().arrive(barrier, line); }
inline void expect_bytes(u32 barrier, int bytes, Line line) { emulator::services().expect_bytes(barrier, bytes, line); }

inline void arrive_expecting(u32 barrier, int bytes, Line line) {
  expect_bytes(barrier, bytes, line);
  arrive(barrier, line);
}

inline void arrive_after_copies(u32 barrier, Line line) { emulator::services().arrive_after_copies(barrier, line); }
inline void wait_phase(u32 barrier, int parity, Line line) { emulator::services().wait_phase(barrier, parity, line); }

inline bool is_phase_over(u32 barrier, int parity, Line line) {
  return emulator::services().is_phase_over(barrier, parity, line);
}

inline void fence_async_proxy() { emulator::services().fence_async_proxy(); }

template <int Rank>
void load_box(u32 address, const TensorMap& map, u32 barrier, const int* at, Line line) {
  emulator::services().load_box(address, map, barrier, at, Rank, line);
}

template <int Rank>
void store_box(const TensorMap& map, u32 address, const int* at, Line line) {
  emulator::services().store_box(map, address, at, Rank, line);
}

inline void commit_stores() { emulator::services().commit_stores(); }

template <int Pending>
void wait_stores() {
  emulator::services().wait_stores(Pending);
}

/// An address that the field cannot hold sets reserved bits, so the product that uses it fails.
inline u32 operand_start(u32 address) {
  const u32 offset = address - emulator::shared_base;
  return (offset & ~0x3fff0U) == 0 ? offset >> 4 : 0xc000;
}

inline void fence_products(Line line) { emulator::services().fence_products(line); }
inline void commit_products(Line line) { emulator::services().commit_products(line); }

template <int Pending>
void wait_products(Line line) {
  emulator::services().wait_products(Pending, line);
}

template <class Word>
void pin(Word& /*word*/) {}

template <int N>
struct GroupMma {
  template <class T, bool TransposeA, bool TransposeB, class Sum>
  static void shared(Sum* d, u64 a, u64 b, bool accumulate, Line line) {
    emulator::services().group_mma({N, mma_type<T>, TransposeA, TransposeB, accumulate, d, nullptr, a, b}, line);
  }

  template <class T, bool TransposeB, class Sum, class Word>
  static void registers(Sum* d, const Word* a, u64 b, bool accumulate, Line line) {
    emulator::services().group_mma({N, mma_type<T>, false, TransposeB, accumulate, d, a, 0, b}, line);
  }
};

}  // namespace tile::device::ptx
