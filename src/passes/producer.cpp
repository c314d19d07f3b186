#include "passes/producer.h"

#include "passes/context.h"

namespace tile::passes {

using ir::Op;
using ir::OpId;
using ir::OpKind;

ProducerSlice::ProducerSlice(const ir::Kernel& kernel, const Facts& facts, const Nesting& nesting)
    : kernel_(kernel), facts_(facts), nesting_(nesting) {
  kernel.walk(kernel.body, [&](OpId id, const Op& op) {
    if (op.kind == OpKind::Assign) followers_[kernel[op.operands[0]].def].push_back(id);
    if (op.kind == OpKind::Return) returns_.push_back(id);
    if (op.kind != OpKind::Break && op.kind != OpKind::Continue) return;
    OpId target = nesting.owner(id);
    while (kernel[target].kind == OpKind::If || kernel[target].attrs.label != op.attrs.label)
      target = nesting.owner(target);
    followers_[target].push_back(id);
  });
}

bool ProducerSlice::can_repeat(const Op& op) const {
  const bool is_scalar = op.results.size() == 1 && kernel_.type(op.result()).is_scalar();
  switch (op.op_class()) {
    case ir::OpClass::Control: return true;
    case ir::OpClass::Cell: return kernel_.type(op.kind == OpKind::Var ? op.result() : op.operands[0]).is_scalar();
    case ir::OpClass::Read: return is_scalar && is_read_only(kernel_.signature, op.attrs.param);
    case ir::OpClass::Leaf:
    case ir::OpClass::Elementwise: return (is_scalar && op.kind != OpKind::Ptx) || facts_.is_formula(op.result());
    case ir::OpClass::Shape: return facts_.is_formula(op.result());
    default: return false;
  }
}

bool ProducerSlice::add(OpId load, OpId place) {
  std::vector<OpId> pending = {nesting_.owner(place)};
  for (const ir::ValueId operand : kernel_[load].operands) pending.push_back(kernel_[operand].def);
  for (const OpId exit : returns_) {
    if (nesting_.begin(exit) <= nesting_.end(nesting_.part_of({}, place))) pending.push_back(exit);
  }
  std::set<OpId> added;
  while (!pending.empty()) {
    const OpId id = pending.back();
    pending.pop_back();
    if (!id || contains(id) || !added.insert(id).second) continue;
    if (!can_repeat(kernel_[id])) return false;
    pending.push_back(nesting_.owner(id));
    for (const ir::ValueId operand : kernel_[id].operands) pending.push_back(kernel_[operand].def);
    pending.insert(pending.end(), followers_[id].begin(), followers_[id].end());
  }
  ops_.merge(added);
  return true;
}

}  // namespace tile::passes
