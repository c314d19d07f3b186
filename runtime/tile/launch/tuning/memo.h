// Remembers choices by hash, in a table of fixed size that threads read and write with no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

namespace tile::tuning {

/// It may forget, and once in 2^45 lookups it may give another hash's value, so a value must be safe whatever it is.
class Memo {
 public:
  static constexpr int value_bits = 17;

  std::optional<uint32_t> find(uint64_t hash) const {
    for (size_t way = 0; way < ways; ++way) {
      const uint64_t word = words_[slot(hash, way)].load(std::memory_order_relaxed);
      if (word >> value_bits == tag(hash)) return static_cast<uint32_t>(word - (tag(hash) << value_bits));
    }
    return std::nullopt;
  }

  /// `value` has at most `value_bits` bits.
  void store(uint64_t hash, uint32_t value) {
    size_t way = 0;
    for (; way < ways; ++way) {
      const uint64_t word = words_[slot(hash, way)].load(std::memory_order_relaxed);
      if (word == 0 || word >> value_bits == tag(hash)) break;
    }
    if (way == ways) way = evictions_.fetch_add(1, std::memory_order_relaxed) % ways;
    words_[slot(hash, way)].store(tag(hash) << value_bits | value, std::memory_order_relaxed);
  }

 private:
  static constexpr size_t ways = 4;
  static constexpr size_t sets = 256;

  static uint64_t tag(uint64_t hash) { return hash >> value_bits | 1; }  // Never 0, which marks an empty slot.
  static size_t slot(uint64_t hash, size_t way) { return hash % sets * ways + way; }

  std::array<std::atomic<uint64_t>, sets * ways> words_{};
  std::atomic<size_t> evictions_ = 0;
};

}  // namespace tile::tuning
