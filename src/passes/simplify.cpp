#include "passes/simplify.h"

#include <algorithm>

#include "passes/rewriter.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

class Hoister {
 public:
  explicit Hoister(ir::Kernel& kernel) : kernel_(kernel) {}

  void visit(ir::Region& region, int depth) {
    for (const ValueId param : region.params) depths_[param] = depth;
    std::vector<OpId> ops;
    for (const OpId id : region.ops) {
      Op& op = kernel_[id];
      for (ir::Region& inner : op.regions) visit(inner, depth + 1);
      if (op.kind == OpKind::For || op.kind == OpKind::Loop) {
        std::erase_if(op.regions[0].ops,
                      [&](OpId inner) { return is_invariant(kernel_[inner], depth) && place(inner, depth, ops); });
      }
      place(id, depth, ops);
    }
    region.ops = std::move(ops);
  }

 private:
  bool is_invariant(const Op& op, int depth) const {
    const bool may_move = is_pure(op.kind) || op.kind == OpKind::Convert || op.kind == OpKind::Stage;
    return may_move && op.regions.empty() &&
           std::all_of(op.operands.begin(), op.operands.end(), [&](ValueId value) { return depths_[value] <= depth; });
  }

  bool place(OpId id, int depth, std::vector<OpId>& ops) {
    for (const ValueId result : kernel_[id].results) depths_[result] = depth;
    ops.push_back(id);
    return true;
  }

  ir::Kernel& kernel_;
  IdMap<ValueId, int> depths_;
};

bool has_effect(const Op& op) {
  switch (op.op_class()) {
    case ir::OpClass::Write: return true;
    case ir::OpClass::Staging: return op.results.empty();
    case ir::OpClass::Control: return op.regions.empty() && op.kind != OpKind::Yield;
    default: return false;
  }
}

class Liveness {
 public:
  explicit Liveness(const ir::Kernel& kernel) {
    kernel.walk(kernel.body, [&](OpId id, const Op& op) {
      for (const ir::Region& region : op.regions) {
        for (const OpId inner : region.ops) parents_[inner] = id;
      }
      // An assignment matters if its cell is read, and a `yield` if its op's result is used.
      if (op.kind == OpKind::Assign) followers_[kernel[op.operands[0]].def].push_back(id);
      if (op.kind == OpKind::Yield) followers_[parents_[id]].push_back(id);
      if (has_effect(op) || op.kind == OpKind::Loop) mark(id);
    });
    while (!pending_.empty()) {
      const OpId id = pending_.back();
      pending_.pop_back();
      for (const ValueId operand : kernel[id].operands) mark(kernel[operand].def);
      for (const OpId follower : followers_[id]) mark(follower);
      if (parents_[id]) mark(parents_[id]);
    }
  }

  void sweep(ir::Kernel& kernel, ir::Region& region) const {
    std::erase_if(region.ops, [&](OpId id) { return !live_[id]; });
    for (const OpId id : region.ops) {
      for (ir::Region& inner : kernel[id].regions) sweep(kernel, inner);
    }
  }

 private:
  void mark(OpId id) {
    if (!live_[id]) pending_.push_back(id);
    live_[id] = true;
  }

  IdMap<OpId, bool> live_;
  IdMap<OpId, OpId> parents_;
  IdMap<OpId, std::vector<OpId>> followers_;
  std::vector<OpId> pending_;
};

}  // namespace

void hoist_invariants(ir::Kernel& kernel) { Hoister(kernel).visit(kernel.body, 0); }

void remove_dead_code(ir::Kernel& kernel) { Liveness(kernel).sweep(kernel, kernel.body); }

void simplify(ir::Kernel& kernel, PassContext& context) {
  remove_dead_code(kernel);
  hoist_invariants(kernel);
  kernel = Rewriter(kernel, context).run();
  remove_dead_code(kernel);
}

}  // namespace tile::passes
