// Lane 4g + t holds, in each word of A, word t of 4 along k in row g: its words go down 8 rows first, then along k.
// Each word of B is the same for column g. Of C it holds columns 2t and 2t + 1 of row g, then of row g + 8.
#include "tile/emulator/tensor_core.h"

#include <cstring>
#include <vector>

#include "tile/device/convert.h"

namespace tile::emulator {
namespace {

using namespace tile::device;
using Lanes = std::array<Fragments, warp_size>;

/// Integers are summed as u32, which wraps.
template <class Operand>
using Number = Choose<is_float<Operand>, float, u32>;

/// Gives element `e` of a word as a number. A table is the quickest way for those of up to 16 bits.
template <class Operand>
class Decoder {
 public:
  Decoder() : table_(size_t{1} << bit_width<Operand>) {
    for (size_t bits = 0; bits < table_.size(); ++bits) table_[bits] = cast<Number<Operand>>(from_bits<Operand>(bits));
  }
  Number<Operand> operator()(u32 word, int e) const {
    return table_[word >> e * bit_width<Operand> & ((1U << bit_width<Operand>)-1)];
  }

 private:
  std::vector<Number<Operand>> table_;
};

template <>
class Decoder<float> {
 public:
  float operator()(u32 word, int /*e*/) const { return from_bits<float>(word & ~0x1fffU); }
};

template <class Operand>
const Decoder<Operand>& decoder() {
  static const Decoder<Operand> made{};
  return made;
}

/// The shape is constant, so that the loops unroll and the product uses the host's vector instructions.
template <class Operand, int M, int K>
class Product {
 public:
  Product(const Lanes& lanes, bool sums_in_f16) : lanes_(lanes), sums_in_f16_(sums_in_f16) {}

  void run() {
    gather_operands();
    for (int g = 0; g < 8; ++g) {
      Rows rows;
      gather_sums(rows, g);
      for (int k = 0; k < K; ++k) {
        for (int band = 0; band < bands; ++band) {
          rows[band][0] += a_[g + 8 * band][k] * b_[k][0];
          rows[band][1] += a_[g + 8 * band][k] * b_[k][1];
        }
      }
      scatter_sums(rows, g);
    }
  }

 private:
  static constexpr int bands = M / 8;
  static constexpr int per_word = 32 / bit_width<Operand>;
  using Sum = Number<Operand>;
  using Four [[gnu::vector_size(16)]] = Sum;
  using Rows = Four[bands][2];  ///< Row g of each band of C.

  void gather_operands() {
    const Decoder<Operand>& decode = decoder<Operand>();
    for (int lane = 0; lane < warp_size; ++lane) {
      const int g = lane / 4;
      for (int step = 0; step < K / (4 * per_word); ++step) {
        const int k = (4 * step + lane % 4) * per_word;
        for (int e = 0; e < per_word; ++e) b_[k + e][g / 4][g % 4] = decode(lanes_[lane].b[step], e);
        for (int band = 0; band < bands; ++band) {
          const u32 word = lanes_[lane].a[step * bands + band];
          for (int e = 0; e < per_word; ++e) a_[g + 8 * band][k + e] = decode(word, e);
        }
      }
    }
  }

  Sum sum_in(const Fragments& lane, int i) const {
    return sums_in_f16_ ? cast<Sum>(from_bits<f16>(lane.c[i / 2] >> i % 2 * 16)) : from_bits<Sum>(lane.c[i]);
  }

  void set_pair(const Fragments& lane, int i, Sum low, Sum high) const {
    if (sums_in_f16_) {
      lane.c[i / 2] = pack<f16>(cast<float>(low), cast<float>(high));
    } else {
      lane.c[i] = to_bits(low);
      lane.c[i + 1] = to_bits(high);
    }
  }

  void gather_sums(Rows& rows, int g) const {
    for (int i = 0; i < 2 * bands; i += 2) {
      for (int half = 0; half < 2; ++half) {
        const Fragments* pair = &lanes_[4 * g + 2 * half];
        rows[i / 2][half] =
            Four{sum_in(pair[0], i), sum_in(pair[0], i + 1), sum_in(pair[1], i), sum_in(pair[1], i + 1)};
      }
    }
  }

  void scatter_sums(const Rows& rows, int g) const {
    for (int i = 0; i < 2 * bands; i += 2) {
      for (int half = 0; half < 2; ++half) {
        const Four sums = rows[i / 2][half];
        set_pair(lanes_[4 * g + 2 * half], i, sums[0], sums[1]);
        set_pair(lanes_[4 * g + 2 * half + 1], i, sums[2], sums[3]);
      }
    }
  }

  const Lanes& lanes_;
  bool sums_in_f16_;
  Sum a_[M][K];
  Four b_[K][2];
};

/// Every instruction takes 16 or 32 bytes along k, and only the shorter comes with 8 rows.
template <class Operand>
void multiply(const MmaForm& form, const Lanes& lanes) {
  constexpr int short_k = 128 / bit_width<Operand>;
  if (form.m == 8) return Product<Operand, 8, short_k>(lanes, form.sums_in_f16).run();
  if (form.k == short_k) return Product<Operand, 16, short_k>(lanes, form.sums_in_f16).run();
  Product<Operand, 16, 2 * short_k>(lanes, form.sums_in_f16).run();
}

template <class Operand>
void multiply(const u8* a_rows, const u8* b_columns, int n, u32* sums) {
  constexpr int per_word = 32 / bit_width<Operand>;
  constexpr int depth = group_row_bytes / 4 * per_word;
  using Four [[gnu::vector_size(16)]] = Number<Operand>;
  const auto element = [&decode = decoder<Operand>()](const u8* rows, size_t row, size_t k) {
    u32 word = 0;
    std::memcpy(&word, rows + row * group_row_bytes + k / per_word * sizeof word, sizeof word);
    return decode(word, static_cast<int>(k % per_word));
  };
  Four a[group_rows][depth];
  for (int row = 0; row < group_rows; ++row) {
    for (int k = 0; k < depth; ++k) {
      const Number<Operand> value = element(a_rows, row, k);
      a[row][k] = Four{value, value, value, value};
    }
  }
  for (int first = 0; first < n; first += 8) {
    Four b[depth][2];
    for (int column = 0; column < 8; ++column) {
      for (int k = 0; k < depth; ++k) b[k][column / 4][column % 4] = element(b_columns, first + column, k);
    }
    for (int row = 0; row < group_rows; row += 4) {
      u32* const corner = sums + static_cast<ptrdiff_t>(row) * n + first;
      const auto place = [&](ptrdiff_t i) { return corner + i / 2 * n + i % 2 * 4; };
      Four c[8];
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) std::memcpy(&c[i], place(i), sizeof(Four));
      for (int k = 0; k < depth; ++k) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; ++i) c[i] += a[row + i / 2][k] * b[k][i % 2];
      }
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) std::memcpy(place(i), &c[i], sizeof(Four));
    }
  }
}

template <class... Arguments>
void multiply_as(MmaType operands, const Arguments&... arguments) {
  switch (operands) {
    case MmaType::F16: return multiply<f16>(arguments...);
    case MmaType::BF16: return multiply<bf16>(arguments...);
    case MmaType::TF32: return multiply<float>(arguments...);
    case MmaType::I8: return multiply<i8>(arguments...);
    case MmaType::U8: return multiply<u8>(arguments...);
    case MmaType::F8E4M3: return multiply<f8e4m3>(arguments...);
    case MmaType::F8E5M2: return multiply<f8e5m2>(arguments...);
    case MmaType::I4: return multiply<i4>(arguments...);
    case MmaType::U4: return multiply<u4>(arguments...);
  }
}

}  // namespace

void multiply_fragments(const MmaForm& form, const Lanes& lanes) { multiply_as(form.operands, form, lanes); }
void multiply_rows(MmaType operands, const u8* a, const u8* b, int n, u32* sums) {
  multiply_as(operands, a, b, n, sums);
}

}  // namespace tile::emulator
