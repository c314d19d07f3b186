// Fills tensors with numbers that depend only on a seed and a name.
#include "driver/random_data.h"

#include <cmath>
#include <random>
#include <vector>

namespace tile {

ValueRange ValueRange::usual(DType dtype) {
  if (is_float(dtype)) return {-1, 1};
  if (is_signed(dtype)) return {-8, 8};
  return {0, dtype == DType::Bool ? 2.0 : 16.0};
}

void fill_random(HostTensor& tensor, ValueRange range, uint64_t seed, std::string_view name) {
  std::vector<uint32_t> words(name.begin(), name.end());
  words.insert(words.end(), {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)});
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937_64 generator(sequence);  // The standard fixes its output, though not that of the distributions.
  for (int64_t position = 0, count = tensor.size(); position < count; ++position) {
    const double value = range.lo + (range.hi - range.lo) * static_cast<double>(generator() >> 12) * 0x1p-52;
    tensor.set(position, Scalar::from_double(tensor.dtype(), is_float(tensor.dtype()) ? value : std::floor(value)));
  }
}

}  // namespace tile
