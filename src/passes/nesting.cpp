#include "passes/nesting.h"

#include <set>

namespace tile::passes {

using ir::OpId;
using ir::OpKind;

Nesting::Nesting(const ir::Kernel& kernel) : kernel_(kernel) {
  int clock = 0;
  number(kernel.body, {}, clock);
}

void Nesting::number(const ir::Region& region, OpId owner, int& clock) {
  for (const OpId id : region.ops) {
    const int begin = ++clock;
    for (const ir::Region& inner : kernel_[id].regions) number(inner, id, clock);
    places_[id] = {owner, begin, clock};
  }
}

OpId Nesting::part_of(OpId owner, OpId op) const {
  while (op && places_[op].owner != owner) op = places_[op].owner;
  return op;
}

OpId Nesting::innermost_loop(OpId op) const {
  op = owner(op);
  while (op && kernel_[op].kind != OpKind::For && kernel_[op].kind != OpKind::Loop) op = owner(op);
  return op;
}

bool can_be_left(const ir::Kernel& kernel, std::span<const OpId> ops) {
  std::set<int> labels;
  bool leaves = false;
  kernel.walk({{}, {ops.begin(), ops.end()}}, [&](OpId, const ir::Op& op) {
    if (op.kind == OpKind::For || op.kind == OpKind::Loop || op.kind == OpKind::Scope) labels.insert(op.attrs.label);
    const bool jumps = op.kind == OpKind::Break || op.kind == OpKind::Continue;
    leaves = leaves || op.kind == OpKind::Return || (jumps && !labels.contains(op.attrs.label));
  });
  return leaves;
}

}  // namespace tile::passes
