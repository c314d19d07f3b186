#include "passes/defer_store.h"

#include <algorithm>

#include "ir/builder.h"
#include "passes/assign_roles.h"
#include "passes/boxes.h"
#include "passes/nesting.h"
#include "passes/overlap_products.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int registers_for_scalars = 40;

class StoreDeferrer {
 public:
  StoreDeferrer(ir::Kernel& kernel, PassContext& context)
      : kernel_(kernel), context_(context), schedule_(context.schedule), nesting_(kernel), users_(find_users(kernel)) {}

  void run() {
    OpId store;
    std::vector<OpId> dots;
    kernel_.walk(kernel_.body, [&](OpId id, const Op& op) {
      if (schedule_.accesses[id].by_outbox) store = id;
      if (op.kind == OpKind::Dot) dots.push_back(id);
    });
    if (!store || dots.empty() || !box_of(kernel_, Facts(kernel_, context_.assumptions), context_, store)) return;
    // The block stays in its registers until the loop, so any earlier product would have to leave room for it too.
    const OpId loop = nesting_.owner(dots[0]);
    const auto runs_on_in_loop = [&](OpId dot) {
      return nesting_.owner(dot) == loop && schedule_.timings[dot].runs_on;
    };
    if (!loop || kernel_[loop].kind != OpKind::For || &ops_around(loop) != &ops_around(store) ||
        nesting_.begin(store) < nesting_.begin(loop) || !std::all_of(dots.begin(), dots.end(), runs_on_in_loop) ||
        !only_accumulates(kernel_, schedule_, users_, loop))
      return;
    const int needed = registers_until(loop) + registers_of(kernel_[store].data()) + registers_for_scalars;
    if (needed > role_registers(context_, 1).consumer) {
      context_.declined(kernel_[store], "not stored under the next program's products: too few registers are left",
                        "store a narrower type, take a smaller tile, or load less before the loop");
      return;
    }
    add_drains(loop);
    schedule_.roles.deferred_store = store;
  }

 private:
  /// The ops of the region that holds `id`.
  std::vector<OpId>& ops_around(OpId id) {
    if (const OpId owner = nesting_.owner(id)) {
      for (ir::Region& region : kernel_[owner].regions) {
        if (std::count(region.ops.begin(), region.ops.end(), id) > 0) return region.ops;
      }
    }
    return kernel_.body.ops;
  }

  int registers_of(ValueId value) const {
    const layout::Layout& held = schedule_.layouts[value];
    return held ? (held.register_count() * std::max(bit_width(kernel_.dtype(value)), 8) + 31) / 32 : 0;
  }

  /// Of the blocks that are made before the end of the loop, but for those that only name a cell's registers.
  int registers_until(OpId loop) const {
    int count = 0;
    kernel_.walk(kernel_.body, [&](OpId id, const Op& op) {
      if (nesting_.begin(id) > nesting_.end(loop) || op.kind == OpKind::Read || op.kind == OpKind::Dot) return;
      if (schedule_.accesses[id].is_async) return;
      for (const ValueId result : op.results) count += registers_of(result);
    });
    return count;
  }

  void add_drains(OpId loop) {
    ir::Builder builder(kernel_);
    builder.open();
    const OpId one_box = builder.append(OpKind::Drain, {}, {}, {.param = 1});
    const OpId the_rest = builder.append(OpKind::Drain, {});
    kernel_[loop].regions[0].ops.push_back(one_box);
    std::vector<OpId>& ops = ops_around(loop);
    ops.insert(std::find(ops.begin(), ops.end(), loop) + 1, the_rest);
  }

  ir::Kernel& kernel_;
  PassContext& context_;
  Schedule& schedule_;
  const Nesting nesting_;
  const IdMap<ValueId, std::vector<OpId>> users_;
};

}  // namespace

void defer_store(ir::Kernel& kernel, PassContext& context) {
  // A lone warpgroup shares its multiprocessor with another team or thread block, whose products hide its stores.
  if (context.schedule.roles.is_persistent && context.knobs.warps > layout::warpgroup_warps)
    StoreDeferrer(kernel, context).run();
}

}  // namespace tile::passes
