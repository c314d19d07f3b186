// Keeps facts about the elements of host memory, by address.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "tile/core/arguments.h"
#include "tile/core/footprint.h"

namespace tile::interp {

/// One element of a tensor or pointer argument.
struct Place {
  const Argument& tensor;
  int64_t offset;

  /// Numbers the elements of this width through all of memory.
  uint64_t number() const {
    return reinterpret_cast<uintptr_t>(tensor.data) * 8 / bit_width(tensor.dtype) + static_cast<uint64_t>(offset);
  }
};

/// A sparse table with an entry for each element. Views of one type share entries wherever they overlap.
template <class Entry>
class ElementTable {
 public:
  Entry& operator[](const Place& place) {
    const uint64_t number = place.number();
    if (recent_ == nullptr || recent_key_ != key(place, number)) {
      recent_key_ = key(place, number);
      recent_ = &pages_[recent_key_];
    }
    return (*recent_)[number % page_size];
  }

  Entry get(const Place& place) const {
    if (pages_.empty()) return {};
    const uint64_t number = place.number();
    const auto page = pages_.find(key(place, number));
    return page == pages_.end() ? Entry{} : page->second[number % page_size];
  }

 private:
  static constexpr uint64_t page_size = 256;
  using Page = std::array<Entry, page_size>;

  static uint64_t key(const Place& place, uint64_t number) {
    return number / page_size * page_size + bit_width(place.tensor.dtype);
  }

  std::unordered_map<uint64_t, Page> pages_;
  uint64_t recent_key_ = 0;
  Page* recent_ = nullptr;
};

/// What outlives a run: which elements hold nothing yet, and the errors of the others.
class Shadow {
 public:
  bool is_unwritten(const Place& place) const { return elements_.get(place).unwritten; }
  double error(const Place& place) const;

  void set_written(const Place& place, double error);
  void reset(const Argument& tensor, bool unwritten);

  /// Leaves the tensor unspecified for good, since which of its elements are written is open.
  void spoil(const Argument& tensor);

 private:
  struct Element {
    double error = 0;
    bool unwritten = false;
  };

  ElementTable<Element> elements_;
  std::vector<ByteRange> spoilt_;
};

}  // namespace tile::interp
