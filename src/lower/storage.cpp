#include "lower/storage.h"

#include <algorithm>

#include "lower/keep_narrow.h"
#include "passes/infer_masks.h"
#include "tile/core/scalar.h"

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int max_inline_size = 8;

bool is_view(OpKind kind) { return kind == OpKind::Broadcast || kind == OpKind::Reshape || kind == OpKind::Permute; }

class StoragePlanner {
 public:
  StoragePlanner(const ir::Kernel& kernel, const passes::Schedule& schedule, const passes::Facts& facts)
      : kernel_(kernel),
        schedule_(schedule),
        facts_(facts),
        has_products_(passes::has_op(kernel, OpKind::Dot)),
        storage_{passes::Nesting(kernel)} {}

  Storage run() {
    storage_.users = passes::find_users(kernel_);
    kernel_.walk(kernel_.body, [&](OpId id, const Op&) { order_.push_back(id); });
    if (!has_products_) keep_narrow(kernel_, schedule_, storage_);
    for (const OpId id : order_) {
      const Op& op = kernel_[id];
      if (op.kind == OpKind::Assign) plan_assignment(id);
      if (op.results.size() != 1) continue;
      const bool skips = storage_.skips[op.result()] = is_skip(op);
      storage_.patches[op.result()] = !skips && is_patch(op);
      storage_.inlined[op.result()] = storage_.inlined[op.result()] || skips || is_inlined(id);
      if (op.kind == OpKind::Dot && continues_product(id)) storage_.home[op.result()] = op.operands[2];
    }
    for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
      if (kernel_[*id].results.size() == 1) find_last_use(*id);
    }
    return std::move(storage_);
  }

 private:
  struct LastUse {
    int position = 0;
    bool moves_lanes = false;  ///< Whether the use may read one lane after it has written another.
  };

  /// The one op that uses `value`, if that is in the same region.
  OpId sole_user(ValueId value) const {
    const std::vector<OpId>& users = storage_.users[value];
    return users.size() == 1 && nesting_.owner(users[0]) == nesting_.owner(kernel_[value].def) ? users[0] : OpId{};
  }

  /// Whether the op puts a scalar in those of a block's lanes that fail tests of their bounds.
  bool fills_edges(const Op& op) const {
    if (op.kind != OpKind::Where || !schedule_.layouts[op.result()] || !kernel_.type(op.operands[2]).is_scalar())
      return false;
    const ir::Shape& shape = kernel_.shape(op.result());
    if (kernel_.shape(op.operands[1]) != shape || schedule_.layouts[op.result()].register_count() < 4) return false;
    const std::vector<ValueId> tests = passes::conjuncts(kernel_, op.operands[0]);
    return std::all_of(tests.begin(), tests.end(), [&](ValueId test) {
      return hardest_position(facts_, test, shape, ~layout::Step{0}, true).has_value() && facts_.needs_no_layout(test);
    });
  }

  bool is_patch(const Op& op) const { return fills_edges(op) && sole_user(op.operands[1]); }

  bool is_skip(const Op& op) const {
    const OpId user = sole_user(op.result());
    if (has_products_ || !user || !fills_edges(op)) return false;
    const Op& reduce = kernel_[user];
    const Op& filler = kernel_.def(op.operands[2]);
    return reduce.kind == OpKind::Reduce && reduce.regions.empty() && filler.kind == OpKind::Const &&
           filler.attrs.bits == passes::identity(reduce.attrs.reduction, kernel_.dtype(op.result())).bits;
  }

  bool is_inlined(OpId id) {
    const Op& op = kernel_[id];
    const ValueId value = op.result();
    if (op.op_class() == ir::OpClass::Leaf || is_view(op.kind) || op.kind == OpKind::Read || facts_.is_formula(value))
      return true;
    if (op.op_class() != ir::OpClass::Elementwise || op.kind == OpKind::Ptx || storage_.patches[value]) return false;
    if (widening_of(kernel_, op)) return sole_user(value) && widening_of(kernel_, kernel_[sole_user(value)]);
    int size = 1;
    for (const ValueId operand : op.operands) size += sizes_[operand];
    const OpId user = sole_user(value);
    if (!user || !kernel_[value].name.empty() || size > max_inline_size) return false;
    // Lane by lane, ptxas would pair the roundings itself, ahead of the last wait, and then serialise every product.
    if (rounds_running_sums(op) && kernel_[user].op_class() == ir::OpClass::Elementwise) return false;
    // Inside a larger op's loop, it would be written out for lanes that all give the same.
    const Op& consumer = kernel_[user];
    const bool is_stretched = consumer.op_class() != ir::OpClass::Staging && consumer.kind != OpKind::Dot &&
                              consumer.kind != OpKind::Take && kernel_.operand_shape(consumer) != kernel_.shape(value);
    if (is_stretched || is_view(consumer.kind) || consumer.kind == OpKind::For || consumer.kind == OpKind::Iota ||
        consumer.kind == OpKind::Take)
      return false;
    sizes_[value] = size;
    return true;
  }

  bool rounds_running_sums(const Op& op) const {
    return op.kind == OpKind::Cast && is_half(kernel_.dtype(op.result())) &&
           passes::is_result_of(kernel_, op.operands[0], OpKind::Read) &&
           has_running_sums_.get(kernel_.def(op.operands[0]).operands[0]);
  }

  bool continues_product(OpId id) const {
    const Op& dot = kernel_[id];
    return dot.operands.size() == 3 && passes::is_result_of(kernel_, dot.operands[2], OpKind::Dot) &&
           sole_user(dot.operands[2]) && schedule_.frames[kernel_[dot.operands[2]].def] == schedule_.frames[id];
  }

  /// Products whose sum is only assigned to a cell run in that cell, which is then written from the first of them on.
  void plan_assignment(OpId id) {
    const ValueId cell = kernel_[id].operands[0];
    const ValueId value = kernel_[id].operands[1];
    int written = nesting_.begin(id);
    if (passes::is_result_of(kernel_, value, OpKind::Dot) && sole_user(value) &&
        kernel_.type(value) == kernel_.type(cell) && schedule_.layouts[cell] == schedule_.frames[kernel_[value].def]) {
      OpId first = kernel_[value].def;
      while (continues_product(first)) first = kernel_[kernel_[first].operands[2]].def;
      const auto interferes = [&](OpId between) {
        const Op& op = kernel_[between];
        return op.op_class() == ir::OpClass::Control || (op.op_class() == ir::OpClass::Cell && op.operands[0] == cell);
      };
      if (std::none_of(order_.begin() + nesting_.begin(first) - 1, order_.begin() + written - 1, interferes)) {
        storage_.home[kernel_[first].result()] = cell;
        written = nesting_.begin(first);
        if (schedule_.timings[first].runs_on) has_running_sums_[cell] = true;
      }
    }
    writes_[cell].push_back(written);
  }

  /// Users come later, so theirs are known. A `read` needs a copy if its cell changes while it is still wanted.
  void find_last_use(OpId id) {
    const ValueId value = kernel_[id].result();
    if (!storage_.inlined[value]) return;
    LastUse last;
    for (const OpId user : storage_.users[value]) {
      const Op& op = kernel_[user];
      LastUse use{nesting_.end(user), op.kind == OpKind::Dot && (op.operands[0] == value || op.operands[1] == value)};
      if (op.kind == OpKind::If) use.position = nesting_.begin(user);
      if (op.kind == OpKind::For) ++use.position;
      if (op.results.size() == 1 && storage_.inlined[op.result()]) {
        use = last_uses_[op.result()];
        use.moves_lanes = use.moves_lanes || is_view(op.kind);
      }
      // A use inside a loop happens again after everything else in that loop.
      for (OpId outer = nesting_.owner(user); outer && outer != nesting_.owner(id); outer = nesting_.owner(outer)) {
        if (kernel_[outer].kind != OpKind::If) use.position = std::max(use.position, nesting_.end(outer) + 1);
      }
      last = {std::max(last.position, use.position), last.moves_lanes || use.moves_lanes};
    }
    last_uses_[value] = last;
    if (kernel_[id].kind != OpKind::Read) return;
    const std::vector<int>& writes = writes_[kernel_[id].operands[0]];
    const auto next = std::upper_bound(writes.begin(), writes.end(), nesting_.begin(id));
    if (next != writes.end() && *next < last.position + (last.moves_lanes ? 1 : 0)) storage_.inlined[value] = false;
  }

  const ir::Kernel& kernel_;
  const passes::Schedule& schedule_;
  const passes::Facts& facts_;
  bool has_products_;
  Storage storage_;
  const passes::Nesting& nesting_ = storage_.nesting;
  std::vector<OpId> order_;
  IdMap<ValueId, int> sizes_;
  IdMap<ValueId, LastUse> last_uses_;
  IdMap<ValueId, bool> has_running_sums_;    ///< A cell, whose products run on until a `finish`.
  IdMap<ValueId, std::vector<int>> writes_;  ///< For each cell, in order.
};

}  // namespace

Storage plan_storage(const ir::Kernel& kernel, const passes::Schedule& schedule, const passes::Facts& facts) {
  return StoragePlanner(kernel, schedule, facts).run();
}

std::optional<Widening> widening_of(const ir::Kernel& kernel, const Op& op) {
  if (op.results.size() != 1 || kernel.dtype(op.result()) != DType::F16) return std::nullopt;
  const bool subtracts = op.kind == OpKind::Sub && passes::is_result_of(kernel, op.operands[1], OpKind::Const);
  const double zero = subtracts ? Scalar{DType::F16, kernel.def(op.operands[1]).attrs.bits}.to_double() : 0;
  const Op& cast = subtracts ? kernel.def(op.operands[0]) : op;
  if (cast.kind != OpKind::Cast || !(zero >= 0 && zero <= 255) || zero != static_cast<int>(zero)) return std::nullopt;
  const DType from = kernel.dtype(cast.operands[0]);
  if (!is_integer(from) || bit_width(from) > 8) return std::nullopt;
  return Widening{cast.operands[0], static_cast<int>(zero)};
}

bool scales_one_plus_erf(const ir::Kernel& kernel, const Storage& storage, const Op& op) {
  if (op.kind != OpKind::Fma || kernel.precise || kernel.dtype(op.result()) != DType::F32) return false;
  const auto narrows = [&](OpId user) {
    if (kernel[user].kind != OpKind::Cast) return false;
    const DType to = kernel.dtype(kernel[user].result());
    return is_float(to) && bit_width(to) <= 16;
  };
  const std::vector<OpId>& users = storage.users[op.result()];
  return op.operands[0] == op.operands[2] && passes::is_result_of(kernel, op.operands[1], OpKind::Erf) &&
         storage.inlined[op.operands[1]] && std::all_of(users.begin(), users.end(), narrows);
}

std::optional<layout::Step> hardest_position(const passes::Facts& facts, ValueId test, const ir::Shape& shape,
                                             layout::Step steps, bool may_wrap) {
  layout::Step position = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const layout::Step reach = layout::combined(layout::axis_steps(shape, axis)) & steps;
    if (reach == 0) continue;
    const std::optional<int64_t> slope = facts.test_slope(test, axis, may_wrap);
    if (!slope) return std::nullopt;
    if (*slope > 0) position |= reach;
  }
  return position;
}

}  // namespace tile::lower
