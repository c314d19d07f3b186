#include "fuse/join_loops.h"

#include <algorithm>
#include <set>

namespace tile::fuse {
namespace {

using ir::OpKind;
using ir::ValueId;

/// What an op, with those inside it, does and needs.
struct Footprint {
  std::set<ValueId> values;  ///< Those that it uses, cells included.
  std::set<ValueId> cells;
  std::set<int> loads;
  bool is_pinned = false;  ///< It has an effect, or reads what one may change.
};

template <class T>
bool meet(const std::set<T>& a, const std::set<T>& b) {
  return std::any_of(a.begin(), a.end(), [&](const T& each) { return b.contains(each); });
}

class LoopJoiner {
 public:
  LoopJoiner(const Space& space, ir::Kernel& kernel) : space_(space), kernel_(kernel), ops_(kernel.body.ops) {
    kernel.walk(kernel.body, [this](ir::OpId, const ir::Op& op) {
      if (op.is_access() && op.kind != OpKind::Load) written_.insert(op.attrs.param);
    });
  }

  bool join_two() {
    for (size_t second = 0; second < ops_.size(); ++second) {
      for (size_t first = 0; first < second && kernel_[ops_[second]].kind == OpKind::For; ++first) {
        if (have_one_range(kernel_[ops_[first]], kernel_[ops_[second]]) && join(first, second)) return true;
      }
    }
    return false;
  }

 private:
  Footprint footprint_of(ir::OpId outer) const {
    Footprint print;
    kernel_.walk({{}, {outer}}, [&](ir::OpId, const ir::Op& op) {
      print.values.insert(op.operands.begin(), op.operands.end());
      if (op.kind == OpKind::Read || op.kind == OpKind::Assign) print.cells.insert(op.operands[0]);
      if (op.kind == OpKind::Load) print.loads.insert(op.attrs.param);
      const bool jumps = op.kind == OpKind::Break || op.kind == OpKind::Continue || op.kind == OpKind::Return;
      print.is_pinned |= jumps || op.op_class() == ir::OpClass::Write;
    });
    print.is_pinned |= meet(print.loads, written_);
    return print;
  }

  bool have_one_range(const ir::Op& a, const ir::Op& b) const {
    return a.kind == OpKind::For &&
           std::equal(a.operands.begin(), a.operands.end(), b.operands.begin(), [&](auto x, auto y) {
             const std::optional<Expr> left = space_.size_of(kernel_, x);
             const std::optional<Expr> right = space_.size_of(kernel_, y);
             return left && right && same(*left, *right);
           });
  }

  /// The first loop moves down to the second, and what depends on it moves below both.
  bool join(size_t first, size_t second) {
    const Footprint earlier = footprint_of(ops_[first]);
    const Footprint later = footprint_of(ops_[second]);
    if (earlier.is_pinned || later.is_pinned || !meet(earlier.loads, later.loads)) return false;
    std::set<ValueId> waiting = earlier.cells;
    std::vector<ir::OpId> before(ops_.begin(), ops_.begin() + static_cast<int64_t>(first));
    std::vector<ir::OpId> after;
    for (size_t at = first + 1; at < second; ++at) {
      const Footprint between = footprint_of(ops_[at]);
      const bool waits = between.is_pinned || meet(between.values, waiting);
      (waits ? after : before).push_back(ops_[at]);
      if (!waits) continue;
      waiting.insert(kernel_[ops_[at]].results.begin(), kernel_[ops_[at]].results.end());
      waiting.insert(between.cells.begin(), between.cells.end());
    }
    if (meet(later.values, waiting)) return false;

    ir::Region& body = kernel_[ops_[first]].regions[0];
    const ir::Region& other = kernel_[ops_[second]].regions[0];
    for (ir::Op& op : kernel_.ops)
      std::replace(op.operands.begin(), op.operands.end(), other.params[0], body.params[0]);
    body.ops.insert(body.ops.end(), other.ops.begin(), other.ops.end());
    before.push_back(ops_[first]);
    before.insert(before.end(), after.begin(), after.end());
    before.insert(before.end(), ops_.begin() + static_cast<int64_t>(second) + 1, ops_.end());
    ops_ = std::move(before);
    return true;
  }

  const Space& space_;
  ir::Kernel& kernel_;
  std::vector<ir::OpId>& ops_;
  std::set<int> written_;
};

}  // namespace

bool is_crowded(const ir::Kernel& kernel, int warps) {
  // Half of what a thread may have. Eight warps then take half of a multiprocessor's.
  const int64_t registers = int64_t{128} * 32 * (warps == 0 ? 8 : std::min(warps, 8));
  int64_t bits = 0;
  for (const ir::OpId id : kernel.body.ops) {
    const ir::Op& op = kernel[id];
    if (op.kind == OpKind::Var)
      bits += ir::lane_count(kernel.shape(op.result())) * bit_width(kernel.dtype(op.result()));
  }
  return bits > registers * 32;
}

void join_loops(const Space& space, ir::Kernel& kernel) {
  if (is_crowded(kernel)) return;
  LoopJoiner joiner(space, kernel);
  while (joiner.join_two()) {
  }
}

}  // namespace tile::fuse
