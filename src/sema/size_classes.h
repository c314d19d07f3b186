// Divides the range of each bounded dimension into size classes. A kernel is built once for each.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tile/core/signature.h"

namespace tile::sema {

/// What a kernel's body needs of one bounded dimension.
struct Demand {
  int dim = 0;
  int64_t bound = 1;
  bool is_taken_whole = false;
  bool is_rounded = false;  ///< `next_pow2` of it must be a constant, so no class may straddle a power of two.
};

/// The values of one dimension above `above`, up to `capacity`.
struct SizeClass {
  int dim = 0;
  int64_t above = 0;
  int64_t capacity = 1;
  bool is_exact = false;  ///< Its code is wrong for a smaller value.
};

/// Every combination of the dimensions' classes, smaller ones first. Classes are made coarser until there are at most
/// `wanted` combinations, if that can be done. Gives none if there would be more than `limit`.
std::vector<std::vector<SizeClass>> size_classes(const std::vector<Demand>& demands, size_t wanted, size_t limit);

Requirement requirement_of(const SizeClass& size_class, const std::string& dimension);

}  // namespace tile::sema
