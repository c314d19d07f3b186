#include "sema/var_guard.h"

#include <algorithm>

namespace tile::sema {
namespace {

/// Keeps the cost of each op constant, in a kernel that folds thousands of variables into one value.
constexpr size_t max_tracked_cells = 32;

}  // namespace

void VarGuard::note_read(ir::ValueId value, ir::ValueId cell) { reads_[value] = {cell, versions_.get(cell)}; }

void VarGuard::note_assignment(ir::ValueId cell) { ++versions_[cell]; }

void VarGuard::note_presence_change(ir::ValueId result, ir::ValueId operand) {
  // An earlier value of the variable is a value like any other: `x = only(saved, c)` restores some lanes.
  const Read& read = reads_.get(operand);
  if (read.cell && read.version == versions_.get(read.cell)) add(result, read.cell);
}

void VarGuard::propagate(const ir::Op& op) {
  if (op.op_class() != ir::OpClass::Elementwise && op.op_class() != ir::OpClass::Shape) return;
  for (const ir::ValueId operand : op.operands) {
    const auto found = changed_.find(operand);
    if (found == changed_.end()) continue;
    for (const ir::ValueId cell : found->second) add(op.result(), cell);
  }
}

bool VarGuard::changes_presence(ir::ValueId value, ir::ValueId cell) const {
  const auto found = changed_.find(value);
  return found != changed_.end() && std::count(found->second.begin(), found->second.end(), cell) != 0;
}

void VarGuard::add(ir::ValueId value, ir::ValueId cell) {
  if (!changes_presence(value, cell) && changed_[value].size() < max_tracked_cells) changed_[value].push_back(cell);
}

}  // namespace tile::sema
