// Kernels written by hand over the primitives of sm_90a. Each has a plain formula that its result must match, on the
// emulator and on a GPU.
#include "tile/device/device.h"

namespace hopper {

using namespace tile::device;

#define TILE_MAP TILE_GRID_CONSTANT const TensorMap

/// Every thread calls it.
TILE_DEVICE void init_barriers(u32 first, int barriers, int count) {
  for (int i = 0; thread_id() == 0 && i < barriers; ++i) init_barrier(first + 8 * i, count);
  fence_async_proxy();
  barrier();
}

// Boxes. Shared memory has the box, and then the barrier.

template <int Rank, class... Start>
TILE_DEVICE void move_box(const TensorMap& map, u32* raw, int bytes, bool stores, Start... start) {
  const u32 box = shared_memory();
  init_barriers(box + bytes, 1, 1);
  if (stores) {
    for (int i = thread_id(); i < bytes / 4; i += 32) write_shared(box + 4 * i, load(raw + i));
    fence_async_proxy();
    warp_barrier();
    if (thread_id() == 0) store_box<Rank>(map, box, {start...});
    commit_stores();
    wait_stores<0>();
    return;
  }
  const bool was_over = is_phase_over(box + bytes, 0);
  warp_barrier();
  if (thread_id() == 0) {
    expect_bytes(box + bytes, bytes);
    load_box<Rank>(box, map, box + bytes, {start...});
    arrive(box + bytes);
  }
  wait_phase(box + bytes, 0);
  if (was_over || !is_phase_over(box + bytes, 0)) return;  // Which leaves `raw` wrong.
  for (int i = thread_id(); i < bytes / 4; i += 32) store(raw + i, read_shared<u32>(box + 4 * i));
}

/// `raw` is the bytes of shared memory, as they lie.
extern "C" __global__ void boxes(TILE_MAP map, u32* raw, int bytes, int stores, int rank, int a, int b, int c, int d,
                                 int e) {
  if (rank == 1) move_box<1>(map, raw, bytes, stores != 0, a);
  if (rank == 2) move_box<2>(map, raw, bytes, stores != 0, a, b);
  if (rank == 3) move_box<3>(map, raw, bytes, stores != 0, a, b, c);
  if (rank == 4) move_box<4>(map, raw, bytes, stores != 0, a, b, c, d);
  if (rank == 5) move_box<5>(map, raw, bytes, stores != 0, a, b, c, d, e);
}

/// Warp 0 copies 32 rows of 16 bytes in. Warp 1 loads them as matrices, stores those, and writes out what it stored.
extern "C" __global__ void matrices(const u32* in, u32* out) {
  const u32 base = shared_memory();
  const u32 landed = base + 2048;
  const int lane = thread_id() % 32;
  const u32 row = base + 16 * lane;
  init_barriers(landed, 1, 32);
  if (thread_id() < 32) {
    copy_async<16>(row, in + 4 * i64{lane});
    arrive_after_copies(landed);
    barrier_among(1, 64);
    return;
  }
  u32 words[4];
  wait_phase(landed, 0);
  load_matrices<4, false>(words, 0, row);
  store_matrices<4, true>(row + 512, words, 0);
  store_matrices<2, false>(row + 1024, words, 2);
  store_matrices<1, true>(row + 1280, words, 1);
  store_matrices<1, false>(row + 1408, words, 0);
  signal_barrier(1, 64);
  warp_barrier();
  for (int i = lane; i < 256; i += 32) store(out + i, read_shared<u32>(base + 512 + 4 * i));
}

// Products of [64, 128 bytes] and [128 bytes, N].

/// An operand in shared memory, as boxes whose rows are as wide as the swizzle.
struct Operand {
  u32 address;
  int count;
  bool transposed;
  int swizzle;

  TILE_DEVICE int width() const { return swizzle == 0 ? 16 : swizzle; }
  TILE_DEVICE int box_bytes() const { return width() * (transposed ? 64 : count); }

  TILE_DEVICE void load(const TensorMap& map, int element_bytes, u32 full) const {
    for (int byte = 0; byte < (transposed ? 2 * count : 128); byte += width()) {
      expect_bytes(full, box_bytes());
      load_box<2>(address + byte / width() * box_bytes(), map, full, {byte / element_bytes, 0});
    }
  }

  TILE_DEVICE u64 descriptor(int step) const {
    const u32 offset = transposed ? 16 * step * width() : 32 * step / width() * box_bytes() + 32 * step % width();
    const u32 leading = transposed && swizzle == 0 ? 128 : box_bytes();
    const u32 stride = transposed && swizzle == 0 ? box_bytes() : 8 * width();
    const u64 first = swizzle == 128  ? describe<128>(address, leading, stride)
                      : swizzle == 64 ? describe<64>(address, leading, stride)
                      : swizzle == 32 ? describe<32>(address, leading, stride)
                                      : describe<0>(address, leading, stride);
    return first + (offset >> 4);
  }
};

enum class Left { Shared, Transposed, Registers };

template <class T>
struct Fragments {
  using Type = Packed<T, 64 / sizeof(T)>;
};
template <>
struct Fragments<float> {
  using Type = float[16];
};

template <class T, int N, Left A, bool TransposeB>
TILE_DEVICE void multiply(const TensorMap& a_map, const TensorMap& b_map, u32* out, int swizzle) {
  const Operand a = {shared_memory() + 1024, 64, A == Left::Transposed, swizzle};
  const Operand b = {a.address + 8192, N, TransposeB, swizzle};
  const u32 full = shared_memory();
  init_barriers(full, 1, 1);
  if (thread_id() == 0) a.load(a_map, sizeof(T), full), b.load(b_map, sizeof(T), full), arrive(full);
  wait_phase(full, 0);

  const int warp = thread_id() / 32;
  const int lane = thread_id() % 32;
  typename Fragments<T>::Type fragments = {};
  TILE_UNROLL
  for (int step = 0; A == Left::Registers && step < 4; ++step) {
    const int byte = 32 * step + lane / 16 * 16;
    const u32 at =
        a.address + byte / a.width() * a.box_bytes() + (16 * warp + lane % 16) * a.width() + byte % a.width();
    load_matrices<4, false>(fragments, 16 / sizeof(T) * step, at ^ (at >> 3 & (a.width() - 16)));
  }
  Choose<is_float<T>, float, i32> acc[N / 2];
  for (auto& sum : acc) sum = 7;  // The first product ignores it.
  const u64 left[] = {a.descriptor(0), a.descriptor(1), a.descriptor(2), a.descriptor(3)};
  const u64 right[] = {b.descriptor(0), b.descriptor(1), b.descriptor(2), b.descriptor(3)};
  pin(acc);
  pin(fragments);
  fence_products();
  TILE_UNROLL
  for (int step = 0; step < 4; ++step) {
    if constexpr (A == Left::Registers) {
      group_mma_registers<N, TransposeB>(acc, 0, fragments, 16 / sizeof(T) * step, right[step], step > 0);
    } else {
      group_mma<N, T, A == Left::Transposed, TransposeB>(acc, 0, left[step], right[step], step > 0);
    }
  }
  commit_products();
  wait_products<0>();
  pin(acc);
  TILE_UNROLL
  for (int i = 0; i < N / 2; ++i) {
    const int at = (16 * warp + lane / 4 + i / 2 % 2 * 8) * N + i / 4 * 8 + lane % 4 * 2 + i % 2;
    store(out + at, to_bits(acc[i]));
  }
}

// clang-format off
#define TILE_PRODUCTS(each)                                                                                     \
  each(f16, 256, Shared, false)   each(f16, 128, Shared, true)      each(f16, 8, Transposed, true)              \
  each(f16, 32, Transposed, false) each(f16, 256, Registers, true)  each(f16, 16, Registers, false)             \
  each(bf16, 64, Shared, false)   each(bf16, 16, Transposed, true)  each(bf16, 32, Registers, true)             \
  each(float, 32, Shared, false)  each(float, 8, Registers, false)  each(i8, 128, Shared, false)                \
  each(i8, 8, Registers, false)   each(u8, 16, Shared, false)       each(u8, 64, Registers, false)              \
  each(f8e4m3, 8, Shared, false)  each(f8e4m3, 128, Registers, false) each(f8e5m2, 16, Shared, false)           \
  each(f8e5m2, 32, Registers, false)
#define TILE_PRODUCT(T, N, A, B)                                                                                \
  extern "C" __global__ void product_##T##_##N##_##A##_##B(TILE_MAP a, TILE_MAP b, u32* out, int swizzle) {     \
    multiply<T, N, Left::A, B>(a, b, out, swizzle);                                                             \
  }
TILE_PRODUCTS(TILE_PRODUCT)
// clang-format on

// Whole kernels, each with a producer and two consumer warpgroups.

/// Writes 16 rows by 64 columns of a warp's sums from `at` as a box of f16.
template <int N>
TILE_DEVICE void stage_sums(u32 box, const float (&acc)[N], int at) {
  const int lane = thread_id() % 32;
  TILE_UNROLL
  for (int j = 0; j < 4; ++j) {
    u32 words[4];
    TILE_UNROLL
    for (int i = 0; i < 4; ++i) words[i] = pack<f16>(acc[at + 8 * j + 2 * i], acc[at + 8 * j + 2 * i + 1]);
    store_matrices<4, false>(box + lane % 16 * 128 + ((2 * j + lane / 16) ^ lane % 8) * 16, words, 0);
  }
  fence_async_proxy();
  warp_barrier();
}

inline constexpr int matmul_stages = 4;
inline constexpr int matmul_stage_bytes = (128 + 256) * 128;
inline constexpr int matmul_shared_bytes = matmul_stages * (matmul_stage_bytes + 16) + 8 * 4096;

/// c = a * b in tiles of 128 by 256 by 64. It is persistent, and its loads run ahead into the next tile.
extern "C" __global__ void __launch_bounds__(384, 1) matmul(TILE_MAP a, TILE_MAP b, TILE_MAP c, int m, int n, int k) {
  constexpr int stages = matmul_stages;
  const u32 staging = shared_memory() + stages * matmul_stage_bytes;
  const u32 full = staging + 8 * 4096;
  const u32 empty = full + 8 * stages;
  init_barriers(full, stages, 1);
  init_barriers(empty, stages, 2);
  const int group = shuffle(thread_id() / 128, 0);
  const int across = (n + 255) / 256;
  const int tiles = (m + 127) / 128 * across;
  const int steps = (k + 63) / 64;
  u32 fill = 0;
  if (group == 0) {
    shrink_registers<40>();
    for (int tile = block_id(); thread_id() == 0 && tile < tiles; tile += block_count()) {
      for (int step = 0; step < steps; ++step, ++fill) {
        const u32 stage = shared_memory() + fill % stages * matmul_stage_bytes;
        const u32 landed = full + fill % stages * 8;
        wait_phase(empty + fill % stages * 8, static_cast<int>(~(fill / stages) & 1));
        arrive_expecting(landed, matmul_stage_bytes);
        load_box<2>(stage, a, landed, {64 * step, tile / across * 128});
        for (int j = 0; j < 4; ++j)
          load_box<2>(stage + 16384 + 8192 * j, b, landed, {tile % across * 256 + 64 * j, 64 * step});
      }
    }
    return;
  }
  grow_registers<232>();
  const int warp = thread_id() / 32 - 4;
  const auto release = [&] {
    if (thread_id() % 128 == 0) arrive(empty + (fill - 1) % stages * 8);
  };
  for (int tile = block_id(); tile < tiles; tile += block_count()) {
    float acc[128] = {};
    pin(acc);
    for (int step = 0; step < steps; ++step, ++fill) {
      const u32 stage = shared_memory() + fill % stages * matmul_stage_bytes;
      wait_phase(full + fill % stages * 8, static_cast<int>(fill / stages & 1));
      fence_products();
      TILE_UNROLL
      for (int j = 0; j < 4; ++j) {
        group_mma<256, f16, false, true>(acc, 0, describe<128>(stage + (group - 1) * 8192 + 32 * j, 16, 1024),
                                         describe<128>(stage + 16384 + 2048 * j, 8192, 1024), true);
      }
      commit_products();
      wait_products<1>();
      if (step > 0) release();
    }
    wait_products<0>();
    pin(acc);
    if (steps > 0) release();
    TILE_UNROLL
    for (int j = 0; j < 4; ++j) {
      const u32 box = staging + warp * 4096 + j % 2 * 2048;
      wait_stores<1>();
      warp_barrier();
      stage_sums(box, acc, 32 * j);
      if (thread_id() % 32 == 0) store_box<2>(c, box, {tile % across * 256 + 64 * j, tile / across * 128 + 16 * warp});
      commit_stores();
    }
  }
  wait_stores<0>();
}

inline constexpr int attention_box = 128 * 128;
inline constexpr int attention_tile = 2 * attention_box;
inline constexpr int attention_shared_bytes = 5 * attention_tile + 72;

/// One warpgroup's 64 rows of causal attention. A step takes 128 keys, the last first.
class AttentionRows {
 public:
  // The addresses of the tiles and barriers, from the start of shared memory. All but the first of each come in twos.
  enum : u32 { Q = 0, K = attention_tile, V = 3 * attention_tile, QFull = 5 * attention_tile };
  enum : u32 { KFull = QFull + 8, VFull = KFull + 16, KEmpty = VFull + 16, VEmpty = KEmpty + 16 };

  TILE_DEVICE AttentionRows(int group, float scale) : group_(group), scale_(scale) {}

  /// The warpgroups take turns to start products, and each step's softmax runs under the last step's second product.
  TILE_DEVICE void run(const TensorMap& out, int steps) {
    if (group_ == 2) signal_barrier(1, 256);
    wait_phase(base_ + QFull, 0);
    wait_phase(base_ + KFull, 0);
    start_scores(0);
    wait_products<0>(), pin(score_), release(KEmpty, 0);
    TILE_UNROLL
    for (int i = 0; i < 64; ++i) {
      if (i / 4 * 8 + lane_ % 4 * 2 + i % 2 > 16 * warp_ + lane_ / 4 + i / 2 % 2 * 8) score_[i] = -infinity<float>();
    }
    softmax();
    prepare_values();
    for (int step = 1; step < steps; ++step) {
      wait_phase(base_ + KFull + step % 2 * 8, step / 2 & 1);
      barrier_among(group_, 256);
      start_scores(step);
      start_values(step - 1);
      signal_barrier(3 - group_, 256);
      wait_products<1>(), pin(score_), release(KEmpty, step);
      softmax();
      wait_products<0>(), pin(acc_), release(VEmpty, step - 1);
      prepare_values();
    }
    start_values(steps - 1);
    wait_products<0>(), pin(acc_);
    finish(out);
  }

 private:
  TILE_DEVICE void release(u32 barriers, int step) const {
    if (thread_id() % 128 == 0) arrive(base_ + barriers + step % 2 * 8);
  }

  TILE_DEVICE void start_scores(int step) {
    fence_products();
    TILE_UNROLL
    for (int i = 0; i < 8; ++i) {
      const u32 along = base_ + i / 4 * attention_box + i % 4 * 32;
      group_mma<128, f16, false, false>(score_, 0, describe<128>(along + Q + (group_ - 1) * 8192, 16, 1024),
                                        describe<128>(along + K + step % 2 * attention_tile, 16, 1024), i > 0);
    }
    commit_products();
  }

  TILE_DEVICE void start_values(int step) {
    wait_phase(base_ + VFull + step % 2 * 8, step / 2 & 1);
    pin(acc_);
    fence_products();
    TILE_UNROLL
    for (int i = 0; i < 8; ++i) {
      const u64 values = describe<128>(base_ + V + step % 2 * attention_tile + 2048 * i, attention_box, 1024);
      group_mma_registers<128, true>(acc_, 0, weights_, 8 * i, values, true);
    }
    commit_products();
  }

  TILE_DEVICE void softmax() {
    float high[2] = {top_[0], top_[1]};
    TILE_UNROLL
    for (int i = 0; i < 64; ++i) high[i / 2 % 2] = TILE_LIBC(fmaxf)(high[i / 2 % 2], score_[i]);
    TILE_UNROLL
    for (int row = 0; row < 2; ++row) {
      high[row] = TILE_LIBC(fmaxf)(high[row], shuffle_xor(high[row], 1));
      high[row] = TILE_LIBC(fmaxf)(high[row], shuffle_xor(high[row], 2));
      fade_[row] = fast::exp2((top_[row] - high[row]) * scale_);
      top_[row] = high[row];
      mass_[row] *= fade_[row];
    }
    TILE_UNROLL
    for (int i = 0; i < 64; ++i) {
      score_[i] = fast::exp2(score_[i] * scale_ - top_[i / 2 % 2] * scale_);
      mass_[i / 2 % 2] += score_[i];
    }
  }

  TILE_DEVICE void prepare_values() {
    TILE_UNROLL
    for (int i = 0; i < 64; i += 2) weights_.words[i / 2] = pack<f16>(score_[i], score_[i + 1]);
    TILE_UNROLL
    for (int i = 0; i < 64; ++i) acc_[i] *= fade_[i / 2 % 2];
  }

  TILE_DEVICE void finish(const TensorMap& out) {
    TILE_UNROLL
    for (float& mass : mass_) {
      mass += shuffle_xor(mass, 1);
      mass = 1 / (mass + shuffle_xor(mass, 2));
    }
    TILE_UNROLL
    for (int i = 0; i < 64; ++i) acc_[i] *= mass_[i / 2 % 2];
    TILE_UNROLL
    for (int half = 0; half < 2; ++half) {
      const u32 box = base_ + Q + half * attention_box + warp_ * 2048;  // This warp's rows of q, which are dead.
      stage_sums(box, acc_, 32 * half);
      if (lane_ == 0) store_box<2>(out, box, {64 * half, 128 * block_id() + 16 * warp_});
    }
    commit_stores();
    wait_stores<0>();
  }

  int group_;
  float scale_;
  u32 base_ = shared_memory();
  int warp_ = thread_id() / 32 - 4;
  int lane_ = thread_id() % 32;
  float score_[64] = {};
  float acc_[64] = {};
  float top_[2] = {-infinity<float>(), -infinity<float>()};
  float mass_[2] = {};
  float fade_[2] = {};
  Packed<f16, 64> weights_;
};

/// One head of 128 columns, with a block for each 128 rows.
extern "C" __global__ void __launch_bounds__(384, 1) attention(TILE_MAP q, TILE_MAP k, TILE_MAP v, TILE_MAP out) {
  using At = AttentionRows;
  const u32 base = shared_memory();
  init_barriers(base + At::QFull, 5, 1);
  init_barriers(base + At::KEmpty, 4, 2);
  const int group = shuffle(thread_id() / 128, 0);
  const int steps = block_id() + 1;
  if (group != 0) {
    grow_registers<240>();
    return AttentionRows(group, 0.127517431F).run(out, steps);  // log2(e) / sqrt(128)
  }
  shrink_registers<24>();
  if (thread_id() != 0) return;
  const auto load_tile = [base](u32 to, const TensorMap& map, int tile, u32 landed) {
    arrive_expecting(base + landed, attention_tile);
    load_box<2>(base + to, map, base + landed, {0, 128 * tile});
    load_box<2>(base + to + attention_box, map, base + landed, {64, 128 * tile});
  };
  load_tile(At::Q, q, block_id(), At::QFull);
  for (int step = 0; step < steps; ++step) {
    const int stage = step % 2;
    wait_phase(base + At::KEmpty + 8 * stage, ~(step / 2) & 1);
    load_tile(At::K + stage * attention_tile, k, steps - 1 - step, At::KFull + 8 * stage);
    wait_phase(base + At::VEmpty + 8 * stage, ~(step / 2) & 1);
    load_tile(At::V + stage * attention_tile, v, steps - 1 - step, At::VFull + 8 * stage);
  }
}

}  // namespace hopper
