// What a tensor map says, in numbers.
#pragma once

#include <cstdint>
#include <string>

namespace tile {

/// A tensor, innermost axis first, and the boxes in which the copy engine moves it. It has no padding bytes.
struct BoxedTensor {
  static constexpr int max_rank = 5;

  void* base = nullptr;
  int rank = 0;
  int element_bytes = 0;
  int swizzle_bytes = 0;
  int box[max_rank] = {};
  int64_t extents[max_rank] = {};
  int64_t stride_bytes[max_rank] = {};

  bool is_empty() const;

  /// Which rule of the copy engine it breaks, or nothing.
  std::string find_flaw() const;
};

}  // namespace tile
