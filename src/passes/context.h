// What the passes share: the target, the knobs, and the schedule that they fill in for lowering.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/ir.h"
#include "ir/knobs.h"
#include "layout/fragments.h"
#include "layout/shared_layout.h"
#include "passes/facts.h"
#include "support/remarks.h"
#include "target/target.h"

namespace tile::passes {

/// How a load, store or atomic reaches global memory.
struct AccessPlan {
  int axis = -1;                  ///< The axis along which addresses are nearest to each other. -1 for a scalar.
  int width = 1;                  ///< How many neighbours along it one instruction may move.
  bool aligned = true;            ///< Whether each run of `width` is known to start on a multiple of its size.
  bool has_zero_padding = false;  ///< Only a row's end can cut a vector, and zeros follow it.
  bool is_async = false;          ///< A load that goes straight to shared memory.
  bool walks_rows = false;        ///< A load that takes at most a cache line of each row, which its loop goes on along.
  bool is_staged = false;         ///< A load that waits in shared memory, to be read back as it was.
  bool by_outbox = false;         ///< A store that each warp makes through shared memory of its own.
};

/// Which program each thread block runs. Unless this says otherwise, the last grid axis varies fastest.
struct GridOrder {
  /// If set, these two axes vary fastest, in bands of rows, so that programs that run together share operands.
  int row_axis = -1;
  int column_axis = -1;
  int uneven_axis = -1;         ///< Its programs differ in how long they loop.
  bool is_reversed = false;     ///< That axis runs last first, because its later programs take longer.
  bool has_equal_trips = true;  ///< Stricter than having no uneven axis: a window that slides may be cut short.
};

/// How a thread block is split into a producer, which only sends, and the consumers, which are `Knobs::warps`.
struct Roles {
  std::vector<int> channels;   ///< The number of slots in each. With no channel, all warps are alike.
  bool is_persistent = false;  ///< A thread block runs many programs, so that loads run ahead into the next.
  int teams = 1;  ///< With 2, each set of consumers runs every other program, and they take turns at the channels.
  ir::OpId deferred_store;  ///< Its block waits in registers, until the next program's `drain`s have sent it.
};

/// When an op runs, against the order of the IR.
struct Timing {
  bool runs_on = false;         ///< A `dot` that is not over until a `finish`.
  bool follows_finish = false;  ///< A `free` of what only warpgroups read, at whose `finish` a warp's lanes have met.
  bool is_late = false;  ///< It does the work of its loop's previous trip: not in the first, and again after the last.
};

struct Schedule {
  GridOrder grid;
  Roles roles;
  IdMap<ir::OpId, Timing> timings;
  bool chains_products = false;  ///< One product's result is another's left operand.
  IdMap<ir::OpId, layout::ProductShape> products;
  IdMap<ir::OpId, AccessPlan> accesses;
  IdMap<ir::OpId, layout::Layout> frames;           ///< How an op's lanes are dealt to threads.
  IdMap<ir::ValueId, layout::Layout> layouts;       ///< Of each block that is in registers.
  IdMap<ir::ValueId, layout::SharedLayout> shared;  ///< Of each result of `stage` or `ring`.
};

struct PassContext {
  Target target;
  Knobs knobs;
  bool debug = false;
  bool has_presence = true;  ///< Until masks have been inferred.
  Assumptions assumptions;
  std::vector<Expr> guards;
  Schedule schedule;
  Remarks remarks;

  void require(const Expr& guard) {
    for (const Expr& known : guards) {
      if (same(known, guard)) return;
    }
    guards.push_back(guard);
  }

  /// Requires that `value` be small enough for `Assumptions::narrow`.
  void require_narrow(const Expr& value, bool may_be_negative) {
    require(Expr::apply(ExprOp::Le, {value, Assumptions::narrow_limit}));
    if (may_be_negative) require(Expr::apply(ExprOp::Ge, {value, -Assumptions::narrow_limit}));
  }

  // Each is for `tilec explain`. `fix` says what the user could change.
  Remark& decided(const ir::Op& op, std::string text) {
    return remarks.emplace_back(Remark{.range = op.location.range,
                                       .statement = op.location.statement,
                                       .text = std::move(text),
                                       .topic = info(op.kind).name});
  }
  Remark& declined(const ir::Op& op, std::string text, std::string fix = {}) {
    Remark& remark = decided(op, std::move(text));
    remark.kind = Remark::Kind::Declined;
    remark.fix = std::move(fix);
    return remark;
  }
};

/// A guard.
inline Expr is_multiple(const Expr& value, int64_t factor) {
  return Expr::apply(ExprOp::Eq, {Expr::apply(ExprOp::Mod, {value, factor}), 0});
}

/// The bytes that an element takes in shared memory, and the most that one access may move.
inline int shared_element_bytes(DType dtype) { return (bit_width(dtype) + 7) / 8; }
inline int shared_vector_bytes(DType dtype) { return dtype == DType::Bool || bit_width(dtype) < 8 ? 1 : 16; }

/// The lowest-numbered parameter whose memory may overlap this one's, through any chain of `@alias`.
int alias_group(const Signature& signature, int param);

/// Whether nothing in the kernel can change this parameter's memory.
bool is_read_only(const Signature& signature, int param);

}  // namespace tile::passes
