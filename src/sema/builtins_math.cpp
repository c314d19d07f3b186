// The built-in functions that work lane by lane.
#include <cmath>
#include <limits>

#include "sema/arithmetic.h"
#include "sema/builtins.h"
#include "sema/convert.h"
#include "sema/presence.h"
#include "sema/typing.h"

namespace tile::sema {
namespace {

using ir::OpKind;

/// An untyped integer has no bits of its own, so it takes the width of the result: `bitcast(0x7f800000, f32)`.
Value with_bits(Emitter& e, const Value& value, DType to) {
  expect_number(e, value);
  if (dtype_of(value) || value.get<Constant>().is_real) return with_type(e, value);
  return widen(e, value, integer_type(bit_width(to), value.get<Constant>().integer < 0));
}

Block repack(Emitter& e, const Block& block, DType to) {
  Extents shape = block.shape;
  if (!shape.empty() && shape.back().dimension != nullptr) {
    e.fail(Diag::AlongBoundedAxis, "`bitcast` between widths", shape.back());
  }
  const int64_t bits = shape.empty() ? 0 : shape.back().size * bit_width(block.dtype);
  if (bits == 0 || bits % bit_width(to) != 0) e.fail(Diag::BitcastWidth, block, to);
  shape.back() = {bits / bit_width(to)};
  return e.emit(OpKind::Repack, {block.id}, to, shape);
}

}  // namespace

Value builtin::math(BuiltinCall& call) {
  return arithmetic(call.e, call.variant<OpKind>(), call.values(), call.name());
}

Value builtin::next_pow2(BuiltinCall& call) {
  Value operand = call["x"];
  if (Dimension* dimension = call.e.dimension(operand); dimension != nullptr && dimension->bound) {
    dimension->is_rounded = true;
    if (dimension->pow2_is_known) operand = Constant::of_integer(*dimension->bound);
  }
  return arithmetic(call.e, OpKind::NextPow2, {operand}, call.name());
}

Value builtin::clamp(BuiltinCall& call) {
  std::vector<Value> operands = call.values();
  if (const auto common = common_type(call.e, operands)) {
    for (Value& operand : operands) operand = widen(call.e, operand, *common);
  }
  const Value raised = arithmetic(call.e, OpKind::Maximum, {operands[0], operands[1]});
  return arithmetic(call.e, OpKind::Minimum, {raised, operands[2]});
}

Value builtin::is_nan(BuiltinCall& call) { return arithmetic(call.e, OpKind::Ne, {call["x"], call["x"]}); }

Value builtin::is_inf(BuiltinCall& call) {
  const Value magnitude = arithmetic(call.e, OpKind::Abs, {call["x"]});
  if (!is_float(natural_type(magnitude))) return is_nan(call);  // False, with the operand's shape and presence.
  return arithmetic(call.e, OpKind::Eq, {magnitude, Constant::of_real(std::numeric_limits<double>::infinity())});
}

Value builtin::bitcast(BuiltinCall& call) {
  Emitter& e = call.e;
  const DType to = call.dtype("dtype");
  Value value = call.get("x", with_bits, to);
  const DType from = natural_type(value);
  if (from == to) return value;
  if (from == DType::Bool || to == DType::Bool) e.fail(Diag::BitcastBool);
  if (bit_width(from) != bit_width(to)) return repack(e, to_block(e, value), to);
  if (const auto* constant = value.as<Constant>()) {
    const Constant result = Constant::of({to, constant->to_scalar(from).bits});
    if (!std::isnan(result.to_double())) return result;  // A constant would not keep a NaN's bits.
  }
  const Block block = to_block(e, value);
  return e.emit(OpKind::Bitcast, {block.id}, to, block.shape);
}

Value builtin::where(BuiltinCall& call) { return sema::where(call.e, call["c"], call["a"], call["b"]); }

Value builtin::only(BuiltinCall& call) { return sema::only(call.e, call["v"], call["c"]); }

Value builtin::present(BuiltinCall& call) { return sema::present(call.e, call["v"]); }

}  // namespace tile::sema
