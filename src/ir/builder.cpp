#include "ir/builder.h"

#include <utility>

namespace tile::ir {

OpId Builder::append(OpKind kind, std::vector<ValueId> operands, const std::vector<Type>& results, Attributes attrs,
                     std::vector<Region> regions) {
  const OpId id{static_cast<int32_t>(kernel_.ops.size())};
  Op& op = kernel_.ops.emplace_back(Op{kind, std::move(operands), std::move(attrs), {}, std::move(regions), location});
  for (const Type& type : results) op.results.push_back(add_value(type, id));
  for (const Region& region : op.regions) {
    for (const ValueId param : region.params) kernel_[param].def = id;
  }
  keep(id);
  return id;
}

ValueId Builder::value(OpKind kind, std::vector<ValueId> operands, Type type, Attributes attrs) {
  return kernel_[append(kind, std::move(operands), {std::move(type)}, std::move(attrs))].result();
}

ValueId Builder::constant(Scalar scalar) { return value(OpKind::Const, {}, {scalar.dtype, {}}, {.bits = scalar.bits}); }

std::vector<ValueId> Builder::open(const std::vector<Type>& params) {
  Region& region = open_.emplace_back();
  for (const Type& type : params) region.params.push_back(add_value(type, {}));
  return region.params;
}

Region Builder::close() {
  Region region = std::move(open_.back());
  open_.pop_back();
  return region;
}

ValueId Builder::add_value(Type type, OpId def) {
  kernel_.values.push_back({std::move(type), {}, def});
  return {static_cast<int32_t>(kernel_.values.size() - 1)};
}

}  // namespace tile::ir
