// Random choices that are the same for a seed on every compiler and machine.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <vector>

namespace tile::generator {

/// C++ leaves the order of a call's arguments open, so no expression may draw twice, unless in a braced list.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }

  /// Both ends are included. The standard distributions differ between libraries.
  int64_t between(int64_t lo, int64_t hi) {
    return lo + static_cast<int64_t>(bits() % static_cast<uint64_t>(hi - lo + 1));
  }
  size_t below(size_t count) { return bits() % count; }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class Items>
  const auto& pick(const Items& items) {
    return *std::next(std::begin(items), below(std::size(items)));
  }

  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  /// A random order of 0 to `count` - 1.
  std::vector<size_t> permutation(size_t count) {
    std::vector<size_t> order(count);
    for (size_t next = 0; next < count; ++next) {
      const size_t place = below(next + 1);
      order[next] = order[place];
      order[place] = next;
    }
    return order;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tile::generator
