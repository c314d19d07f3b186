#include "passes/survey.h"

#include <algorithm>
#include <map>

#include "passes/coalescing.h"
#include "passes/frames.h"
#include "passes/mask_text.h"
#include "tile/core/concat.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int whole_sector_bits = 8 * sector_bytes;
constexpr int least_remarked_registers = 8;

/// Fewer sectors than this cost no more than the wait for the first.
constexpr int least_costly_sectors = 16;

class Surveyor {
 public:
  Surveyor(const ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel), context_(context), facts_(kernel, context.assumptions) {}

  void run() {
    kernel_.walk(kernel_.body, [&](OpId, const Op& op) {
      if (op.kind == OpKind::Reduce) masked_[op.location.range] = "the reduction";
      if (op.kind == OpKind::Scan) masked_[op.location.range] = "the scan";
      if (op.kind == OpKind::Dot) masked_[op.location.range] = "an operand of `dot`";
      if (op.kind == OpKind::Assign) masked_[op.location.range] = concat("`", kernel_[op.operands[0]].name, "`");
    });
    std::vector<Access> outside_loops;
    visit(kernel_.body, outside_loops);
    judge(outside_loops, false);
    if (widest_ && 2 * most_lanes_ <= layout::warp_size) decline_narrow();
  }

 private:
  struct Access {
    OpId id;
    Coalescing coalescing;
  };

  /// Adds the region's accesses to `accesses`, and judges those of each loop together.
  void visit(const ir::Region& region, std::vector<Access>& accesses) {
    for (const OpId id : region.ops) {
      const Op& op = kernel_[id];
      if (op.is_access()) note_access(id, accesses);
      if (op.kind == OpKind::Where) note_fill(op);
      if (op.kind == OpKind::Stage) note_stage(op);
      if (op.kind == OpKind::Var) note_variable(op);
      if (op.kind == OpKind::For || op.kind == OpKind::Loop) {
        std::vector<Access> inside;
        visit(op.regions[0], inside);
        judge(inside, true);
        loops_move_blocks_ |= !inside.empty();
      } else if (op.op_class() == ir::OpClass::Control) {
        for (const ir::Region& inner : op.regions) visit(inner, accesses);
      }
    }
  }

  const Param& memory_of(const Op& access) const { return kernel_.signature.params[access.attrs.param]; }
  static const char* verb(const Op& access) { return info(access.kind).name.data(); }

  void note_access(OpId id, std::vector<Access>& accesses) {
    const Op& op = kernel_[id];
    const std::string subject = concat("`", memory_of(op).name, "`");
    const std::vector<ValueId> tests = conjuncts(kernel_, op.mask());
    const int64_t lanes = ir::lane_count(frame_shape(kernel_, op));
    if (lanes > 1) accesses.push_back({id, find_coalescing(kernel_, context_, id)});
    if (lanes > most_lanes_) {
      widest_ = id;
      most_lanes_ = lanes;
    }
    if (frame_shape(kernel_, op).empty() && op.kind != OpKind::Atomic)
      context_.decided(op, concat(verb(op), " of ", subject, ": one value")).topic = "access";
    const bool has_bounds = memory_of(op).kind == ParamKind::Tensor && !op.indices().empty();
    if (!tests.empty()) {
      note_mask(op, subject, tests, has_bounds ? dropped_bounds(op, tests) : "");
    } else if (has_bounds) {
      context_.decided(op, concat("mask on ", subject, ": dropped, as every index is in range")).topic = "mask";
    }
  }

  /// The axes whose index no test mentions.
  std::string dropped_bounds(const Op& access, const std::vector<ValueId>& tests) const {
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < access.indices().size(); ++axis) {
      const auto may_bound = [&](ValueId test) {
        const Op& op = kernel_.def(test);
        return !ir::is_comparison(op.kind) ||
               std::count(op.operands.begin(), op.operands.end(), access.indices()[axis]) > 0;
      };
      if (std::none_of(tests.begin(), tests.end(), may_bound)) axes.push_back(axis);
    }
    return axes.empty() ? "" : concat("; dropped on ", axes.size() == 1 ? "axis " : "axes ", join(axes, ", "));
  }

  /// Masks reach anything but memory as a `where` that has its user's place in the source.
  void note_fill(const Op& where) {
    const auto user = masked_.find(where.location.range);
    if (user != masked_.end() && !kernel_.type(where.result()).is_scalar())
      note_mask(where, user->second, conjuncts(kernel_, where.operands[0]), "");
  }

  /// A test that rises or falls steadily along each axis is settled for a whole block by one of its corners.
  bool is_settled_by_corner(ValueId test) const {
    for (int axis = 0; axis < kernel_.type(test).rank(); ++axis) {
      if (!facts_.is_formula(test) || !facts_.test_slope(test, axis, true)) return false;
    }
    return true;
  }

  void note_mask(const Op& op, const std::string& subject, const std::vector<ValueId>& tests, const std::string& rest) {
    std::vector<ValueId> once;
    std::vector<ValueId> at_edges;
    std::vector<ValueId> everywhere;
    for (const ValueId test : tests)
      (kernel_.type(test).is_scalar() ? once : is_settled_by_corner(test) ? at_edges : everywhere).push_back(test);
    std::vector<std::string> parts;
    if (!once.empty()) parts.push_back(mask_text(kernel_, once) + ", tested once");
    if (!at_edges.empty()) parts.push_back(mask_text(kernel_, at_edges) + ", kept to the edge");
    if (!everywhere.empty()) parts.push_back(mask_text(kernel_, everywhere) + ", tested in every lane");
    Remark& remark = context_.decided(op, concat("mask on ", subject, ": ", join(parts, "; "), rest));
    remark.topic = "mask";
    remark.figures = {{"once", once.size()}, {"at_edges", at_edges.size()}, {"everywhere", everywhere.size()}};
  }

  void note_stage(const Op& stage) {
    ValueId block = stage.operands[0];
    while (is_result_of(kernel_, block, OpKind::Permute)) block = kernel_.def(block).operands[0];
    const Op& source = kernel_.def(block);
    const std::string name = source.kind == OpKind::Load ? memory_of(source).name : kernel_[block].name;
    const int64_t bytes = context_.schedule.shared.get(stage.result()).bytes();
    Remark& remark = context_.decided(stage, concat(name.empty() ? "an operand" : concat("`", name, "`"),
                                                    " reaches `dot` through shared memory, ", bytes, " bytes a block"));
    remark.topic = "layout";
    remark.figures = {{"bytes", bytes}};
  }

  void note_variable(const Op& var) {
    const layout::Layout& held = context_.schedule.layouts.get(var.result());
    const int registers = held ? held.register_count() * std::max(bit_width(kernel_.dtype(var.result())), 16) / 32 : 0;
    if (registers < least_remarked_registers) return;
    Remark& remark =
        context_.decided(var, concat("`", kernel_[var.result()].name, "` takes ", registers, " registers a thread"));
    remark.topic = "registers";
    remark.figures = {{"registers", registers}};
  }

  /// Accesses of one kind to one tensor, such as its columns in turn, are taken to share their sectors.
  void judge(const std::vector<Access>& accesses, bool in_loop) {
    std::map<std::pair<int, OpKind>, int> sharers;
    const auto group = [&](const Access& access) {
      return std::pair(kernel_[access.id].attrs.param, kernel_[access.id].kind);
    };
    for (const Access& access : accesses) ++sharers[group(access)];
    const auto moved_bits = [&](const Access& access) {
      const Coalescing& coalescing = access.coalescing;
      const int used = std::min(coalescing.used_bits * sharers[group(access)], whole_sector_bits);
      return coalescing.depends_on_data ? coalescing.wanted_bits : coalescing.wanted_bits * whole_sector_bits / used;
    };
    int64_t wanted = 0;
    int64_t moved = 0;
    for (const Access& access : accesses) {
      wanted += access.coalescing.wanted_bits;
      moved += moved_bits(access);
    }
    for (const Access& access : accesses) {
      if (access.coalescing.is_coalesced()) continue;
      const bool is_costly = moved >= 3 * wanted && moved_bits(access) >= 4 * access.coalescing.wanted_bits &&
                             moved_bits(access) >= least_costly_sectors * whole_sector_bits &&
                             (in_loop || !loops_move_blocks_);
      Remark& remark = decline_scattered(kernel_[access.id], access.coalescing);
      remark.topic = "coalescing";
      remark.figures = {{"used_bits", access.coalescing.used_bits}, {"is_costly", is_costly}};
      if (is_costly && in_loop) remark.kind = Remark::Kind::Cliff;
    }
  }

  void decline_narrow() {
    const std::string text =
        most_lanes_ == 1 ? "every access is of one value, so a program keeps one thread busy"
                         : concat("no access has more than ", most_lanes_, " lanes, which cannot keep a warp busy");
    context_
        .declined(kernel_[widest_], text,
                  concat("index with a ", most_lanes_ == 1 ? "" : "larger ",
                         "block, as `for i in tiles(N, 1024)` gives, so that its lanes move together"))
        .topic = "serial";
  }

  Remark& decline_scattered(const Op& op, const Coalescing& coalescing) {
    const Param& memory = memory_of(op);
    const std::string subject = concat("the ", verb(op), " of `", memory.name, "` is ");
    if (coalescing.depends_on_data) {
      return context_.declined(op, subject + "coalesced only where its indices, which come from data, are neighbours",
                               "let each index that comes from data pick a whole row");
    }
    const int run = whole_sector_bits / bit_width(memory.dtype);
    const std::string used = coalescing.used_bits < 8 ? "half a byte" : concat(coalescing.used_bits / 8);
    return context_.declined(
        op, concat(subject, "not coalesced: it uses ", used, " of every ", sector_bytes, " bytes that it moves"),
        memory.kind == ParamKind::Pointer
            ? concat("make the offsets run through ", run, " or more neighbours along one axis")
            : concat("index the last axis of `", memory.name, "` with a block of ", run, " or more neighbours"));
  }

  const ir::Kernel& kernel_;
  PassContext& context_;
  Facts facts_;
  std::map<SourceRange, std::string> masked_;
  OpId widest_;  ///< The first access that has the most lanes.
  int64_t most_lanes_ = 0;
  bool loops_move_blocks_ = false;
};

}  // namespace

void survey(ir::Kernel& kernel, PassContext& context) { Surveyor(kernel, context).run(); }

}  // namespace tile::passes
