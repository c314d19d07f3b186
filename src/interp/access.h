// Works out what each lane of a load, store or atomic addresses.
#pragma once

#include <string>
#include <vector>

#include "interp/block.h"
#include "interp/run.h"
#include "interp/shadow.h"

namespace tile::interp {

class Access {
 public:
  /// The operands have been stretched to the op's shape.
  Access(Run& run, const ir::Op& op, const Stretched& operands);

  size_t size() const { return lanes_.size(); }

  /// Whether the lane's indices are present and, for a tensor, in range. The mask plays no part.
  bool has_place(size_t lane) const { return lanes_[lane].has_place; }

  /// Whether correct code might use other indices.
  bool place_is_in_doubt(size_t lane) const { return lanes_[lane].in_doubt && !lanes_[lane].surely_has_none; }

  /// Needs: `has_place`. An offset outside a pointer's elements is an error.
  Place place(size_t lane) const;

  Place unchecked_place(size_t lane) const { return {tensor, lanes_[lane].offset}; }
  bool is_in_bounds(size_t lane) const;

  /// "`x[2, 5]`".
  std::string describe(size_t lane) const;

  const ir::Op& op;
  const Param& param;
  const Argument& tensor;
  const Block& mask;
  const Block& data;
  const Block& expected;  ///< The same as `data`, but for a compare-and-swap.

 private:
  struct Lane {
    int64_t offset = 0;
    bool has_place = true;
    bool in_doubt = false;
    bool surely_has_none = false;
  };

  const Block& index(size_t axis) const { return operands_[op.first_index() + axis]; }
  void add_axis(size_t axis);
  void note_index_from_memory(size_t axis) const;

  Run& run_;
  const Stretched& operands_;
  std::vector<Lane> lanes_;
};

}  // namespace tile::interp
