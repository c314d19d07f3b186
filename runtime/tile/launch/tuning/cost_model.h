// Picks a candidate with no measurement, from how well its programs fill the GPU.
//
// On 132 SMs, a 1024 x 1024 output in tiles of 128 x 256 is 32 programs: one wave, which takes as long as 1/32 of the
// work does on one SM. In tiles of 128 x 128 it is 64 programs, so one wave takes 1/64, or 1/54 since a tile of half
// the size is taken to be 19% less efficient. That is under 0.8 of 1/32, so the second candidate is picked. At 4096 x
// 4096 the two take 4 waves of 1/512 and 8 of 1/1024, and the first stays.
#pragma once

#include <vector>

#include "tile/launch/select.h"

namespace tile::tuning {

struct Capacity {
  int multiprocessors = 1;
  int threads = 1024;        ///< That one of them holds.
  int shared_bytes = 65536;  ///< Likewise.
};

class CostModel {
 public:
  explicit CostModel(const plan::Instance& instance);

  /// `first` is the first variant that the situation allows. Keeps it unless a rival is clearly better. It allocates
  /// nothing.
  const plan::Variant& pick(const Situation& situation, const plan::Variant& first, const Capacity& capacity) const;

  /// Equal for launches that differ in nothing that the model looks at.
  uint64_t sizes_hash(const BoundArguments& arguments, uint64_t seed) const;

 private:
  struct Estimate {
    double share = 0;  ///< The work of one program, padding included, as a part of the whole.
    double time = 0;   ///< Where one SM at full speed would take 1 for the whole.
  };

  Estimate estimate(const Situation& situation, const plan::Variant& variant, const Capacity& capacity) const;

  std::vector<Expr> unpadded_;  ///< For each variant, how many programs it would take if they could be split.
  std::vector<Expr> sizes_;     ///< The dimensions and scalars that grids and requirements mention.
};

}  // namespace tile::tuning
