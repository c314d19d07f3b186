// Lane 4g + t holds, in each word of A, word t of 4 along k in row g: its words go down 8 rows first, then along k.
// Each word of B is the same for column g. Of C it holds columns 2t and 2t + 1 of row g, then of row g + 8.
#include "tile/emulator/tensor_core.h"

#include <vector>

#include "tile/device/convert.h"

namespace tile::emulator {
namespace {

using namespace tile::device;
using Lanes = std::array<Fragments, warp_size>;

constexpr int max_m = 16;
constexpr int max_k = 32;
constexpr int columns = 8;

/// Integers are summed as u32, which wraps.
template <class Operand>
using Number = Choose<is_float<Operand>, float, u32>;

/// Turns an operand's bits into a number. A table is the quickest way for those of up to 16 bits.
template <class Operand>
class Decoder {
 public:
  Decoder() : table_(size_t{1} << bit_width<Operand>) {
    for (size_t bits = 0; bits < table_.size(); ++bits) table_[bits] = cast<Number<Operand>>(from_bits<Operand>(bits));
  }
  Number<Operand> operator()(u32 bits) const { return table_[bits & ((1U << bit_width<Operand>)-1)]; }

 private:
  std::vector<Number<Operand>> table_;
};

template <>
class Decoder<float> {
 public:
  float operator()(u32 bits) const { return from_bits<float>(bits & ~0x1fffU); }
};

template <class Operand>
struct Matrices {
  Number<Operand> a[max_m][max_k];
  Number<Operand> b[max_k][columns];
  Number<Operand> c[max_m][columns];
};

template <class Operand>
void gather(Matrices<Operand>& to, const MmaForm& form, const Lanes& lanes) {
  static const Decoder<Operand> decode{};
  constexpr int per_word = 32 / bit_width<Operand>;
  const int bands = form.m / 8;
  for (int lane = 0; lane < warp_size; ++lane) {
    const Fragments& from = lanes[lane];
    const int g = lane / 4;
    const int t = lane % 4;
    for (int step = 0; step < form.k / (4 * per_word); ++step) {
      for (int e = 0; e < per_word; ++e) {
        const int k = (4 * step + t) * per_word + e;
        const int shift = e * bit_width<Operand>;
        to.b[k][g] = decode(from.b[step] >> shift);
        for (int band = 0; band < bands; ++band) to.a[g + 8 * band][k] = decode(from.a[step * bands + band] >> shift);
      }
    }
    for (int i = 0; i < 2 * bands; ++i) {
      to.c[g + i / 2 * 8][2 * t + i % 2] = form.sums_in_f16
                                               ? cast<Number<Operand>>(from_bits<f16>(from.c[i / 2] >> i % 2 * 16))
                                               : from_bits<Number<Operand>>(from.c[i]);
    }
  }
}

template <class Operand>
void scatter(const Matrices<Operand>& from, const MmaForm& form, const Lanes& lanes) {
  for (int lane = 0; lane < warp_size; ++lane) {
    u32* to = lanes[lane].c;
    for (int band = 0; band < form.m / 8; ++band) {
      const Number<Operand>* pair = &from.c[lane / 4 + 8 * band][lane % 4 * 2];
      if (form.sums_in_f16) {
        *to++ = pack<f16>(cast<float>(pair[0]), cast<float>(pair[1]));
      } else {
        *to++ = to_bits(pair[0]);
        *to++ = to_bits(pair[1]);
      }
    }
  }
}

template <class Operand>
void multiply(const MmaForm& form, const Lanes& lanes) {
  Matrices<Operand> m;
  gather(m, form, lanes);
  for (int k = 0; k < form.k; ++k) {
    for (int row = 0; row < form.m; ++row) {
      for (int column = 0; column < columns; ++column) m.c[row][column] += m.a[row][k] * m.b[k][column];
    }
  }
  scatter(m, form, lanes);
}

}  // namespace

void multiply_fragments(const MmaForm& form, const Lanes& lanes) {
  switch (form.operands) {
    case MmaType::F16: return multiply<f16>(form, lanes);
    case MmaType::BF16: return multiply<bf16>(form, lanes);
    case MmaType::TF32: return multiply<float>(form, lanes);
    case MmaType::I8: return multiply<i8>(form, lanes);
    case MmaType::U8: return multiply<u8>(form, lanes);
    case MmaType::F8E4M3: return multiply<f8e4m3>(form, lanes);
    case MmaType::F8E5M2: return multiply<f8e5m2>(form, lanes);
  }
}

}  // namespace tile::emulator
