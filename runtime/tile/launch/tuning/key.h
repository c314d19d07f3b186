// Sorts launches into the buckets that tuning results are kept by.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tile/core/bind.h"

namespace tile::tuning {

/// The values that tell launches apart: those of `@key`, or else the dimensions. A pointer has no dimensions, so for a
/// kernel that takes one, the integer scalars count too.
class Key {
 public:
  /// `signature` must outlive it.
  explicit Key(const Signature& signature);

  /// Equal for launches in one bucket. It allocates nothing.
  uint64_t bucket_hash(const BoundArguments& arguments, uint64_t seed) const;

  /// Each value rounded up to a power of two, as "M<=4096 N<=128".
  std::string bucket_text(const BoundArguments& arguments) const;

  /// Every size by name, whatever `@key` says; and those as "M=4000 N=128".
  std::vector<std::pair<std::string, int64_t>> sizes(const BoundArguments& arguments) const;
  std::string sizes_text(const BoundArguments& arguments) const;

 private:
  const Signature& signature_;
  std::vector<Expr> sizes_;
  std::vector<Expr> parts_;
};

/// Folds `value` into a hash.
inline uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

}  // namespace tile::tuning
