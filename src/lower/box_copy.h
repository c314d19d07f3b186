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
  Code store(const Code& address, const Point& corner) const;

 private:
  Code start(const Point& corner) const;

  Lowering& lowering_;
  const ir::Op& op_;
  std::vector<int> axes_;
  Code map_;
  Steps copies_;
};

}  // namespace tile::lower
