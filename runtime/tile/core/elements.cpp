// Reads and writes single elements of host memory, of any element type.
#include "tile/core/elements.h"

#include <cstring>

namespace tile {
namespace {

template <class Word>
uint64_t load_word(const void* base, int64_t offset) {
  Word word;
  std::memcpy(&word, static_cast<const char*>(base) + offset * int64_t{sizeof word}, sizeof word);
  return word;
}

template <class Word>
void store_word(uint64_t bits, void* base, int64_t offset) {
  const auto word = static_cast<Word>(bits);
  std::memcpy(static_cast<char*>(base) + offset * int64_t{sizeof word}, &word, sizeof word);
}

int nibble_shift(int64_t offset) { return (offset & 1) != 0 ? 4 : 0; }

}  // namespace

Scalar load_element(DType dtype, const void* base, int64_t offset) {
  if (dtype == DType::Bool) return {dtype, static_cast<uint64_t>(load_word<uint8_t>(base, offset) != 0)};
  switch (bit_width(dtype)) {
    case 4: return {dtype, load_word<uint8_t>(base, offset >> 1) >> nibble_shift(offset) & 0xf};
    case 8: return {dtype, load_word<uint8_t>(base, offset)};
    case 16: return {dtype, load_word<uint16_t>(base, offset)};
    case 32: return {dtype, load_word<uint32_t>(base, offset)};
    default: return {dtype, load_word<uint64_t>(base, offset)};
  }
}

void store_element(Scalar value, void* base, int64_t offset) {
  switch (bit_width(value.dtype)) {
    case 4: {
      const uint64_t neighbour = load_word<uint8_t>(base, offset >> 1) & (0xf0U >> nibble_shift(offset));
      return store_word<uint8_t>(neighbour | value.bits << nibble_shift(offset), base, offset >> 1);
    }
    case 8: return store_word<uint8_t>(value.bits, base, offset);
    case 16: return store_word<uint16_t>(value.bits, base, offset);
    case 32: return store_word<uint32_t>(value.bits, base, offset);
    default: return store_word<uint64_t>(value.bits, base, offset);
  }
}

}  // namespace tile
