#include "passes/rewriter.h"

namespace tile::passes {

using ir::OpKind;
using ir::ValueId;

Rewriter::Rewriter(const ir::Kernel& old, const PassContext& context, bool has_presence)
    : old_(old),
      new_{.signature = old.signature, .grid = old.grid, .precise = old.precise, .range = old.range},
      out_(new_, context.assumptions, has_presence) {}

ir::Kernel Rewriter::run() {
  rewrite_ops(old_.body);
  return std::move(new_);
}

void Rewriter::rewrite_ops(const ir::Region& region) {
  for (const ir::OpId id : region.ops) {
    out_.location() = old_[id].location;
    rewrite(old_[id]);
  }
}

ir::Region Rewriter::copy_region(const ir::Region& region) {
  std::vector<ir::Type> types;
  for (const ValueId param : region.params) types.push_back(new_type(param));
  const Values params = out_.open(types);
  for (size_t k = 0; k < params.size(); ++k) replace(region.params[k], params[k]);
  rewrite_ops(region);
  return out_.close();
}

void Rewriter::copy(const ir::Op& op, const Values& operands) {
  std::vector<ir::Region> regions;
  if (op.kind == OpKind::If && is_result_of(new_, operands[0], OpKind::Const)) {
    rewrite_ops(op.regions[new_.def(operands[0]).attrs.bits != 0 ? 0 : 1]);
    return;
  }
  if (op.kind == OpKind::For) {
    replace(op.regions[0].params[0], out_.open_loop(operands[0], operands[1], operands[2]));
    rewrite_ops(op.regions[0]);
    regions.push_back(out_.close());
  } else {
    for (const ir::Region& region : op.regions) regions.push_back(copy_region(region));
  }
  std::vector<ir::Type> types;
  for (const ValueId result : op.results) types.push_back(new_type(result));
  out_.location() = op.location;
  const Values results = out_.append(op.kind, operands, types, op.attrs, std::move(regions));
  for (size_t k = 0; k < results.size(); ++k) replace(op.results[k], results[k]);
}

Rewriter::Values Rewriter::operands_of(const ir::Op& op) const {
  Values operands;
  for (const ValueId operand : op.operands) operands.push_back(mapped(operand));
  return operands;
}

void Rewriter::replace(ValueId old, ValueId value) {
  mapping_[old] = value;
  const ValueId named = out_.unstretched(value);
  if (new_[named].name.empty() && !is_result_of(new_, named, OpKind::Const)) new_[named].name = old_[old].name;
}

}  // namespace tile::passes
