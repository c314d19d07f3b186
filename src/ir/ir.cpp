#include "ir/ir.h"

#include <algorithm>

#include "support/check.h"

namespace tile::ir {

int64_t lane_count(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Shape stretch(const Shape& a, const Shape& b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  TILE_CHECK(a.size() == b.size(), "blocks of rank {} and {} meet", a.size(), b.size());
  Shape result = a;
  for (size_t axis = 0; axis < a.size(); ++axis) result[axis] = std::max(a[axis], b[axis]);
  return result;
}

const OpInfo& info(OpKind kind) {
  static constexpr OpInfo table[] = {
#define TILE_OP(id, spelling, operands, op_class) {spelling, operands, OpClass::op_class},
#include "ir/ops.def"
  };
  return table[static_cast<int>(kind)];
}

bool is_pure(OpKind kind) {
  const OpClass op_class = info(kind).op_class;
  return op_class == OpClass::Leaf || op_class == OpClass::Elementwise || op_class == OpClass::Shape ||
         op_class == OpClass::Collective;
}

Shape Kernel::operand_shape(const Op& op) const {
  Shape result;
  for (const ValueId operand : op.operands) result = stretch(result, shape(operand));
  return result;
}

}  // namespace tile::ir
