// Moves blocks between registers and shared memory.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Addresses in one shared block. The part that depends on the thread is worked out once, when this is made.
class SharedCursor {
 public:
  SharedCursor(Lowering& lowering, const SharedBlock& block, const Steps& threads);

  /// The address of the element that lies `from_origin` from this thread's first.
  Code address(const Point& from_origin) const;

 private:
  const SharedBlock& block_;
  Point thread_offset_;
};

SharedBlock declare_shared(Lowering& lowering, const std::string& name, layout::SharedLayout layout);

/// Both move the elements whose registers the shared block has room for, from `start` on.
void write_block(Lowering& lowering, const SharedBlock& block, const Registers& source, const Point& start = {});
void read_block(Lowering& lowering, const Registers& target, const SharedBlock& block, const Point& start = {});

/// The same elements in another layout. A large block goes through in several rounds.
Registers exchange(Lowering& lowering, const Registers& source, const Layout& to, const std::string& name);

void lower_convert(Lowering& lowering, ir::OpId convert);
void lower_take(Lowering& lowering, ir::OpId take);
void lower_histogram(Lowering& lowering, ir::OpId histogram);

}  // namespace tile::lower
