// An array whose length is known only at run time, and which stays off the heap when it is short.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace tile {

/// The elements start with no value, since a launch cannot afford to clear what it does not use.
template <class T, size_t Inline>
class SmallArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  explicit SmallArray(size_t size) : spilled_(size > Inline ? std::make_unique<T[]>(size) : nullptr) {}

  T* data() { return spilled_ ? spilled_.get() : std::launder(reinterpret_cast<T*>(storage_)); }
  const T* data() const { return spilled_ ? spilled_.get() : std::launder(reinterpret_cast<const T*>(storage_)); }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

 private:
  std::unique_ptr<T[]> spilled_;
  alignas(T) unsigned char storage_[Inline * sizeof(T)];
};

}  // namespace tile
