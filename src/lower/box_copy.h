// Spells an access that is a box as the copy engine's arguments.
#pragma once

#include "lower/lowering.h"
#include "passes/boxes.h"

namespace tile::lower {

class BoxCopy {
 public:
  /// Asks for the tensor's map, and for the guards that it needs.
  BoxCopy(Lowering& lowering, const ir::Op& access, const passes::Box& box, const layout::SharedLayout& shared);

  /// The steps from one copy to the others that `shared` has room for.
  const Steps& copies() const { return copies_; }

  Code load(const Code& address, const Code& barrier, const Point& corner) const;
  Code store(const Code& address, std::vector<Code> coordinates) const;

  /// Where in the tensor a position of the block is, innermost axis first.
  std::vector<Code> coordinates(const Point& corner) const;

  /// The coordinates `by` further on in the block, which shares no bit with the position that they are of.
  std::vector<Code> moved(std::vector<Code> coordinates, const Point& by) const;

 private:
  Lowering& lowering_;
  const ir::Op& op_;
  std::vector<int> axes_;
  Code map_;
  Steps copies_;
};

}  // namespace tile::lower
