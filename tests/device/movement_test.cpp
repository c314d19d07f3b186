// The primitives that move data put each value where the PTX manual, or plain indexing, says it goes.
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "device/harness.h"

namespace tile::testing {
namespace {

using dev::Packed;
using dev::u32;
using dev::u8;

template <class T, int N>
using Registers = dev::Choose<sizeof(T) >= 4, T[N], Packed<T, N>>;

template <class T, int N>
void put(T (&registers)[N], int i, int value) {
  registers[i] = dev::cast<T>(value);
}

template <class T, int N>
void put(Packed<T, N>& registers, int i, int value) {
  registers.set(i, dev::cast<T>(value));
}

TEST_CASE("Packed keeps values low bits first, and `set` leaves the neighbours alone") {
  Packed<dev::i4, 9> nibbles;
  for (int i = 0; i < 9; ++i) put(nibbles, i, -i);
  put(nibbles, 1, 3);
  CHECK(nibbles.words[0] == 0x9abcde30);
  CHECK(nibbles.words[1] == 0x8);
  CHECK(dev::cast<int>(nibbles[7]) == -7);

  Packed<dev::i16, 2> shorts;
  shorts.set(0, -2);
  CHECK(shorts.words[0] == 0xfffe);
  CHECK(shorts[0] == -2);
}

template <class T, int V>
void check_unaligned_copies() {
  constexpr int bytes = dev::bytes_of<T, V>;
  alignas(16) u8 from[32];
  std::iota(std::begin(from), std::end(from), 0x81);
  for (int source = 0; source < bytes; source += sizeof(T)) {
    for (int target = 0; target < bytes; target += sizeof(T)) {
      alignas(16) u8 to[32] = {};
      const emulator::Outcome outcome = emulate({{readable("from", from), writable("to", to)}}, [&](int t, u32) {
        if (t != 0) return;
        Registers<T, 2 * V> registers = {};
        dev::load_unaligned<V>(registers, V, reinterpret_cast<const T*>(from + source));
        dev::store_unaligned<V>(reinterpret_cast<T*>(to + target), registers, V);
      });
      u8 expected[32] = {};
      std::memcpy(expected + target, from + source, bytes);
      INFO(V, " values of ", dev::bit_width<T>, " bits, from ", source, " to ", target);
      CHECK(outcome.error == "");
      CHECK(std::memcmp(to, expected, sizeof to) == 0);
      CHECK(outcome.counters.global_loads.requests == (source == 0 ? 1 : 2));
      CHECK(outcome.counters.global_stores.requests <= (target == 0 ? 1 : bytes / 4 + 2));
    }
  }
  if constexpr (bytes < 16) check_unaligned_copies<T, 2 * V>();
}

TEST_CASE("unaligned vectors copy exactly their bytes, at every width and offset") {
  check_unaligned_copies<dev::u4, 2>();
  check_unaligned_copies<dev::i8, 1>();
  check_unaligned_copies<dev::f16, 1>();
  check_unaligned_copies<float, 1>();
  check_unaligned_copies<double, 1>();
}

TEST_CASE("the bytes that an unaligned load throws away may be written by another thread") {
  alignas(16) float x[132] = {};
  const Body in_place = [&](int t, u32) {
    float v[4];
    dev::load_unaligned<4>(v, 0, x + (1 + 4 * t));
    for (float& value : v) value += 1;
    dev::store_unaligned<4>(x + (1 + 4 * t), v, 0);
  };
  CHECK(emulate({{writable("x", x)}}, in_place).error == "");
  CHECK(std::accumulate(std::begin(x), std::end(x), 0.0F) == 128);
}

TEST_CASE("neighbouring threads update the halves of a byte") {
  dev::u4 x[3] = {{0x21}, {0x43}, {0x65}};
  const Body doubles = [&](int t, u32) {
    if (t < 5) dev::store_nibble(x, t, dev::cast<dev::u4>(2 * dev::cast<int>(dev::load_nibble(x, t))));
  };
  CHECK(emulate({{writable("x", x)}}, doubles).error == "");
  CHECK((x[0].bits << 16 | x[1].bits << 8 | x[2].bits) == 0x42866a);
}

TEST_CASE("every type survives a shuffle and shared memory") {
  for_each_type([](auto zero, DType dtype) {
    using T = decltype(zero);
    const auto value_of = [](int t) { return dev::from_bits<T>(0x0123456789abcd0f * (t % 3)); };
    int right = 0;
    const emulator::Outcome outcome = emulate({.threads = 64, .shared_bytes = 512}, [&](int t, u32 s) {
      dev::write_shared(s + t * sizeof(T), dev::shuffle(dev::shuffle_xor(value_of(t), 5), t + 1));
      const int source = t / 32 * 32 + ((t + 1) % 32 ^ 5);
      right += dev::to_bits(dev::read_shared<T>(s + t * sizeof(T))) == dev::to_bits(value_of(source));
    });
    INFO(std::string(name_of(dtype)), outcome.error);
    CHECK(right == 64);
  });
}

TEST_CASE("load_matrices gives lane 4r + c the values 2c and 2c + 1 of row r") {
  int right = 0;
  const emulator::Outcome outcome = emulate({.shared_bytes = 512}, [&](int t, u32 s) {
    Packed<dev::u16, 8> row;
    for (int i = 0; i < 8; ++i) put(row, i, t / 8 * 100 + t % 8 * 10 + i);  // Its digits: matrix, row, column.
    dev::store_shared<8>(s + 16 * (31 - t), row, 0);
    dev::barrier();
    Packed<dev::u16, 8> turned;
    dev::load_matrices<4, false>(row, 0, s + 16 * (31 - t));
    dev::load_matrices<2, true>(turned, 4, t < 16 ? s + 16 * (31 - t) : 0);
    for (int i = 0; i < 8; ++i) {
      const int column = t % 4 * 2 + i % 2;
      right += row[i] == i / 2 * 100 + t / 4 * 10 + column;
      right += turned[i] == (i < 4 ? 0 : (i - 4) / 2 * 100 + column * 10 + t / 4);
    }
  });
  CHECK(outcome.error == "");
  CHECK(right == 32 * 16);
}

/// Where element i of a lane's fragment lies, less the part that comes from the lane.
struct FragmentTable {
  int per_lane;  ///< Lane 4g + t starts at k = t * per_lane.
  std::vector<int> a_row;
  std::vector<int> a_k;
  std::vector<int> b_k;
};

template <int M, int K, class Operand, class Sum>
void check_mma(const FragmentTable& table) {
  const int lowest = dev::is_same<Operand, u8> ? 200 : dev::is_same<Operand, dev::u4> ? 9 : -3;
  const auto a = [=](int row, int k) { return lowest + (row * 5 + k * k + row * k) % 7; };
  const auto b = [=](int k, int column) { return lowest + (k * 3 + column * column + k * column) % 5; };
  int right = 0;
  const emulator::Outcome outcome = emulate({}, [&](int lane, u32) {
    const int g = lane / 4;
    const int t = lane % 4;
    Registers<Operand, M* K / 32> left = {};
    Registers<Operand, K / 2> right_side = {};
    Registers<Sum, M / 4> sums = {};
    for (int i = 0; i < M * K / 32; ++i) put(left, i, a(g + table.a_row[i], t * table.per_lane + table.a_k[i]));
    for (int i = 0; i < K / 4; ++i) put(right_side, K / 4 + i, b(t * table.per_lane + table.b_k[i], g));
    for (int i = 0; i < M / 4; ++i) put(sums, i, lane + i);
    dev::mma<M, 8, K>(sums, 0, left, 0, right_side, K / 4);
    for (int i = 0; i < M / 4; ++i) {
      int expected = lane + i;
      for (int k = 0; k < K; ++k) expected += a(g + i / 2 * 8, k) * b(k, 2 * t + i % 2);
      right += dev::cast<int>(sums[i]) == expected;
    }
  });
  CHECK(outcome.counters.mma == 1);
  CHECK(right == M * 8);
}

TEST_CASE("mma multiplies fragments that are laid out as PTX says") {
  const FragmentTable k8 = {2, {0, 0, 8, 8}, {0, 1, 0, 1}, {0, 1}};
  check_mma<16, 8, dev::f16, float>(k8);
  check_mma<16, 8, dev::f16, dev::f16>(k8);
  const FragmentTable k16 = {2, {0, 0, 8, 8, 0, 0, 8, 8}, {0, 1, 0, 1, 8, 9, 8, 9}, {0, 1, 8, 9}};
  check_mma<16, 16, dev::f16, float>(k16);
  check_mma<16, 16, dev::f16, dev::f16>(k16);
  check_mma<16, 16, dev::bf16, float>(k16);
  check_mma<16, 8, float, float>({1, {0, 8, 0, 8}, {0, 0, 4, 4}, {0, 4}});
  const FragmentTable m8 = {4, {0, 0, 0, 0}, {0, 1, 2, 3}, {0, 1, 2, 3}};
  check_mma<8, 16, dev::i8, int>(m8);
  check_mma<8, 16, u8, int>(m8);
  const FragmentTable k32 = {4,
                             {0, 0, 0, 0, 8, 8, 8, 8, 0, 0, 0, 0, 8, 8, 8, 8},
                             {0, 1, 2, 3, 0, 1, 2, 3, 16, 17, 18, 19, 16, 17, 18, 19},
                             {0, 1, 2, 3, 16, 17, 18, 19}};
  check_mma<16, 32, dev::i8, int>(k32);
  check_mma<16, 32, u8, int>(k32);
  check_mma<16, 32, dev::f8e4m3, float>(k32);
  check_mma<16, 32, dev::f8e5m2, float>(k32);
  FragmentTable nibbles = {8, {}, {}, {}};
  for (int i = 0; i < 32; ++i) {
    nibbles.a_row.push_back(i / 8 % 2 * 8);
    nibbles.a_k.push_back(i % 8 + i / 16 * 32);
    nibbles.b_k.push_back(i % 8 + i / 8 * 32);
  }
  check_mma<8, 32, dev::i4, int>(nibbles);
  check_mma<16, 64, dev::i4, int>(nibbles);
  check_mma<16, 64, dev::u4, int>(nibbles);
}

TEST_CASE("atomics give the old value and leave the new one") {
  dev::i8 bytes[7] = {100, -5, -5, 6, 6, 6, 6};
  float floats[3] = {1, 1, 1};
  std::vector<int> old;
  const emulator::Outcome outcome = emulate({{writable("bytes", bytes), writable("floats", floats)}}, [&](int t, u32) {
    if (t != 0) return;
    old = {dev::atomic_add(bytes, 100),      dev::atomic_max(bytes + 1, 3),     dev::atomic_min(bytes + 2, 3),
           dev::atomic_and(bytes + 3, 3),    dev::atomic_or(bytes + 4, 3),      dev::atomic_xor(bytes + 5, 3),
           dev::atomic_cas(bytes + 6, 5, 1), dev::atomic_cas(bytes + 6, 6, -1), dev::atomic_xchg(bytes + 6, 9)};
    dev::atomic_max(floats, dev::nan<float>());
    dev::atomic_max(floats, 2);
    dev::atomic_min<dev::Order::AcqRel>(floats + 1, -2);
    dev::atomic_cas(floats + 2, 1, 4);
  });
  CHECK(outcome.error == "");
  CHECK(old == std::vector{100, -5, -5, 6, 6, 6, 6, 6, -1});
  CHECK(std::vector<int>(bytes, bytes + 7) == std::vector{-56, 3, -5, 2, 7, 5, 9});
  CHECK(std::isnan(floats[0]));
  CHECK(floats[1] == -2);
  CHECK(floats[2] == 4);
}

}  // namespace
}  // namespace tile::testing
