// Typed indices, and tables indexed by them.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tile {

/// An index that cannot be mistaken for one with another tag. The default is "none", and is false.
template <class Tag>
struct Id {
  int32_t index = -1;

  explicit operator bool() const { return index >= 0; }
  friend auto operator<=>(Id, Id) = default;
};

/// A side table that grows on demand. An entry that was never written reads as `T{}`.
template <class Key, class T>
class IdMap {
 public:
  T& operator[](Key key) {
    if (static_cast<size_t>(key.index) >= slots_.size()) slots_.resize(static_cast<size_t>(key.index) + 1);
    return slots_[key.index].value;
  }

  const T& operator[](Key key) const { return get(key); }

  const T& get(Key key) const {
    static const T missing{};
    return static_cast<size_t>(key.index) < slots_.size() ? slots_[key.index].value : missing;
  }

 private:
  struct Slot {  // Keeps `std::vector<bool>` out.
    T value{};
  };
  std::vector<Slot> slots_;
};

}  // namespace tile
