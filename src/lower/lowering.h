// The state of one kernel's lowering, and the code that each block IR value has become.
#pragma once

#include <functional>

#include "lower/interface.h"
#include "lower/point.h"
#include "lower/storage.h"

namespace tile::lower {

/// A block in shared memory.
struct SharedBlock {
  Code address;
  layout::SharedLayout layout;
  int buffer = -1;  ///< -1 for a ring's slot, which has its own synchronisation.

  explicit operator bool() const { return static_cast<bool>(address); }
};

/// A queue of slots, which the producer fills and the consumers read.
struct Channel {
  Code object;
  std::vector<SharedBlock> rings;  ///< For each block of a slot, the first slot's.
  Code slot;                       ///< The one that was received last.
};

/// What a deferred store leaves for the next program to send.
struct Unsent {
  Registers block;
  std::vector<Code> corner;  ///< The coordinates of this warp's first box.
  Code next_box;             ///< The number of boxes, if none is left.
};

/// What a kernel with a producer sets up once.
struct RoleState {
  std::vector<Channel> channels;
  Code is_sender;  ///< Whether this is the producer's thread that starts the copies.
  Code edge;       ///< If all of its warp runs, the channel of one slot that says when a box to be trimmed has come.
  Code outbox;     ///< This warp's.
  int outbox_boxes = 0;
  Unsent unsent;
  Code team;  ///< If there are two.
};

class Lowering {
 public:
  Lowering(const ir::Kernel& source, passes::PassContext& pass_context, ThreadKernel& result);

  /// The lane of `value` at `point`, a position in the value's own shape.
  Code lane(ir::ValueId value, const Point& point);
  Code scalar(ir::ValueId value) { return lane(value, {}); }

  /// The lane of `value` that stretches to `point` in a block of `shape`.
  Code lane(ir::ValueId value, const ir::Shape& shape, const Point& point);

  /// Computes a lane from its op's operands, whether or not the value has storage of its own.
  Code evaluate(ir::ValueId value, const Point& point);

  /// `value`, stretched to `shape`, in an array that starts with the registers `leading`. Copies only if it must.
  Registers in_registers(ir::ValueId value, const ir::Shape& shape, const Layout& layout, const Steps& leading = {});

  /// Writes every lane of `value`, stretched to `shape`, into `target`.
  void copy_into(const Registers& target, ir::ValueId value, const ir::Shape& shape);

  /// As `copy_into`, by `evaluate`.
  void compute_into(const Registers& target, ir::ValueId value);

  /// The first element that this thread holds in `layout`.
  Point origin(const Layout& layout) const { return Point().with(thread, layout.threads); }
  void for_each_register(const Layout& layout, const std::function<void(const Point&)>& body);

  /// Whether this thread is the one, among those that hold the same lanes, that has their effects.
  Code is_owner(const Layout& layout) const;

  /// The user's name for a value, or else `fallback`.
  std::string name_of(ir::ValueId value, const std::string& fallback) const;

  const ir::Kernel& kernel;
  passes::PassContext& context;
  const passes::Schedule& schedule;
  const passes::Facts facts;
  const Storage storage;
  Writer out;
  Interface interface;

  Code thread;                    ///< The thread's number in its block.
  Code warp;                      ///< Its warp's, in a form that ptxas knows to be uniform. Only on Hopper.
  Code program;                   ///< The thread block's number in the launch.
  std::vector<Code> program_ids;  ///< Along each grid axis.
  IdMap<ir::ValueId, Registers> registers;
  IdMap<ir::ValueId, SharedBlock> shared;
  RoleState roles;
  std::vector<std::vector<Code>> running;  ///< The arrays of each unfinished warpgroup product, oldest first.

  IdMap<ir::ValueId, Code> running_addresses;   ///< For a load, the pointer that its loop moves on, if it has one.
  std::vector<ir::ValueId> settled_tests;       ///< They hold in every lane, in the code that is being written.
  std::vector<ir::ValueId> whole_vector_tests;  ///< There, they cut no vector of an asynchronous copy.
  /// Lowers the ops of a region, for those that have one.
  std::function<void(const ir::Region&)> lower_region;

 private:
  Code leaf(const ir::Op& op, const Point& point);
  Registers stored(ir::ValueId value) const;
  Code pair(ir::ValueId value, const Point& point, Step step, bool is_root);

  /// Computes two 16-bit floats with each instruction, if it can.
  bool compute_pairs(const Registers& target, ir::ValueId value);
};

}  // namespace tile::lower
