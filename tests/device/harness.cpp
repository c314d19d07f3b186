#include "device/harness.h"

#include <cmath>
#include <random>

namespace tile::testing {

std::vector<dev::u64> awkward_bits() {
  std::vector<dev::u64> all;
  const auto add_with_neighbours = [&](dev::u64 bits) { all.insert(all.end(), {bits - 1, bits, bits + 1}); };
  for (dev::u64 byte = 0; byte < 256; ++byte) all.insert(all.end(), {byte, byte << 8});
  for (int power = 0; power < 64; ++power) {
    const dev::u64 bit = dev::u64{1} << power;
    for (const dev::u64 whole : {bit, bit + (bit >> 8), bit + (bit >> 11)}) {
      add_with_neighbours(whole);
      add_with_neighbours(0 - whole);
    }
  }
  for (const int power :
       {-149, -134, -126, -25, -24, -17, -14, -10, -7, -1, 0, 3, 7, 8, 15, 16, 31, 32, 63, 64, 127, 1024}) {
    for (const double mantissa :
         {1.0, 1.0625, 1.125, 1 + 0x1p-8, 1 + 0x1p-11, 1.8125, 1.875, 2 - 0x1p-8, 2 - 0x1p-11}) {
      for (const double value : {std::ldexp(mantissa, power), std::ldexp(-mantissa, power)}) {
        add_with_neighbours(dev::to_bits(value));
        add_with_neighbours(dev::to_bits(static_cast<float>(value)));
      }
    }
  }
  std::mt19937_64 random(1);
  while (all.size() < 5120) all.push_back(random());
  return all;
}

}  // namespace tile::testing
