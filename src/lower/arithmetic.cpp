#include "lower/arithmetic.h"

#include <algorithm>
#include <bit>

#include "layout/layout.h"

namespace tile::lower {
namespace {

using ir::OpKind;

/// The C++ operator that means the op, where nothing wraps or rounds otherwise.
const char* operator_of(OpKind kind, bool is_bool) {
  switch (kind) {
    case OpKind::Add: return "+";
    case OpKind::Neg:
    case OpKind::Sub: return "-";
    case OpKind::Mul: return "*";
    case OpKind::Div: return "/";
    case OpKind::Mod: return "%";
    case OpKind::Shl: return "<<";
    case OpKind::Shr: return ">>";
    case OpKind::And: return is_bool ? "&&" : "&";
    case OpKind::Or: return is_bool ? "||" : "|";
    case OpKind::Xor: return is_bool ? "!=" : "^";
    case OpKind::Not: return is_bool ? "!" : "~";
    case OpKind::Eq: return "==";
    case OpKind::Ne: return "!=";
    case OpKind::Lt: return "<";
    case OpKind::Le: return "<=";
    default: return nullptr;
  }
}

bool is_any_of(OpKind kind, std::initializer_list<OpKind> kinds) {
  return std::find(kinds.begin(), kinds.end(), kind) != kinds.end();
}

bool has_fast_form(OpKind kind) {
  return is_any_of(kind, {OpKind::Div, OpKind::Sqrt, OpKind::Rsqrt, OpKind::Exp, OpKind::Exp2, OpKind::Log,
                          OpKind::Log2, OpKind::Sin, OpKind::Cos, OpKind::Tanh, OpKind::Erf});
}

Code with_operator(OpKind kind, const std::vector<Code>& operands) {
  const DType dtype = operands[0].dtype();
  const char* op = operator_of(kind, dtype == DType::Bool);
  Code code = operands.size() == 1 ? unary(op, operands[0]) : binary(op, operands[0], operands[1]);
  // C++ computes narrow integers as int.
  if (!is_integer(dtype) || bit_width(dtype) >= 32 || is_comparison(kind)) return code;
  return {Code::Kind::Call, dtype, type_name(dtype), {code}};
}

/// Integer ops that ranges show to be what a C++ operator does.
std::optional<Code> with_ranges(const ir::Op& op, const passes::Facts& facts, const std::vector<Code>& operands) {
  if (is_any_of(op.kind, {OpKind::Add, OpKind::Sub, OpKind::Mul, OpKind::Neg}) && facts.is_exact(op.result())) {
    return with_operator(op.kind, operands);
  }
  if (operands.size() != 2) return std::nullopt;
  const DType dtype = operands[0].dtype();
  const passes::Interval left = facts.range(op.operands[0]);
  const passes::Interval right = facts.range(op.operands[1]);
  if (op.kind == OpKind::Div || op.kind == OpKind::Mod) {
    const int64_t divisor = facts.constant(op.operands[1]).value_or(0);
    if (divisor > 0 && std::has_single_bit(static_cast<uint64_t>(divisor))) {
      return op.kind == OpKind::Div ? with_operator(OpKind::Shr, {operands[0], integer(layout::log2(divisor))})
                                    : with_operator(OpKind::And, {operands[0], integer(divisor - 1, dtype)});
    }
    if (left.lo >= 0 && right.lo > 0) return with_operator(op.kind, operands);
  }
  const bool is_plain_shift = op.kind == OpKind::Shr ||
                              (op.kind == OpKind::Shl && is_unsigned(dtype) && bit_width(dtype) >= 32) ||
                              (op.kind == OpKind::Shl && left.lo >= 0 && facts.is_exact(op.result()));
  if (is_plain_shift && right.within({0, bit_width(dtype) - 1}))
    return with_operator(op.kind, {operands[0], as(operands[1], DType::I32)});
  return std::nullopt;
}

}  // namespace

DType held_type(const ir::Kernel& kernel, const passes::Facts& facts, ir::ValueId value) {
  const DType dtype = kernel.dtype(value);
  // The lowest int is left out, so that negating and dividing stay in range too.
  return dtype == DType::I64 && facts.range(value).within({-INT32_MAX, INT32_MAX}) ? DType::I32 : dtype;
}

Code cast_code(const Code& value, DType to) {
  const DType from = value.dtype();
  if (from == to) return value;
  const auto is_native = [](DType dtype) { return !is_float(dtype) && !is_storage(dtype); };
  if (!is_native(from) || !is_native(to)) return primitive("cast<" + type_name(to) + ">", to, {value});
  return to == DType::Bool ? binary("!=", value, integer(0, from)) : as(value, to);
}

Code lane_code(OpKind kind, std::vector<Code> operands, bool precise) {
  const DType dtype = operands[0].dtype();
  if (dtype == DType::Bool && (kind == OpKind::Minimum || kind == OpKind::Maximum)) {
    return with_operator(kind == OpKind::Minimum ? OpKind::And : OpKind::Or, operands);
  }
  if (is_comparison(kind)) {
    // Widening also keeps nvcc from warning that a bool or a byte is compared with something out of its range.
    const DType wide = bit_width(dtype) >= 32 ? dtype : is_float(dtype) ? DType::F32 : DType::I32;
    return with_operator(kind, {cast_code(operands[0], wide), cast_code(operands[1], wide)});
  }
  // A product is never a bare `*` on floats, which nvcc would fuse with the sum around it.
  const bool is_sum = is_any_of(kind, {OpKind::Add, OpKind::Sub, OpKind::Neg});
  const bool is_plain =
      is_any_of(kind, {OpKind::And, OpKind::Or, OpKind::Xor, OpKind::Not}) ||
      (bit_width(dtype) >= 32 && is_float(dtype) && is_sum) ||
      (bit_width(dtype) >= 32 && is_unsigned(dtype) && kind != OpKind::Neg && (is_sum || kind == OpKind::Mul));
  if (is_plain) return with_operator(kind, operands);
  if (kind == OpKind::Shl || kind == OpKind::Shr) operands[1] = as(operands[1], DType::I64);
  const bool is_fast = dtype == DType::F32 && !precise && has_fast_form(kind);
  if (is_fast && kind == OpKind::Div && operands[0].text() == literal(Scalar::from_int(dtype, 1)).text())
    return primitive("fast::reciprocal", dtype, {operands[1]});
  return primitive((is_fast ? "fast::" : "") + std::string(info(kind).name), dtype, std::move(operands));
}

Code lane_code(const ir::Kernel& kernel, const passes::Facts& facts, const ir::Op& op, std::vector<Code> operands) {
  const DType result = kernel.dtype(op.result());
  const DType held = held_type(kernel, facts, op.result());
  switch (op.kind) {
    case OpKind::Within: return as(operands[0], held);
    case OpKind::Cast: return cast_code(operands[0], is_integer(operands[0].dtype()) ? held : result);
    case OpKind::Bitcast:
      return primitive("bitcast<" + type_name(result) + ">", result, {as(operands[0], kernel.dtype(op.operands[0]))});
    case OpKind::Where: return select(operands[0], as(operands[1], held), as(operands[2], held));
    default: break;
  }
  const DType from = kernel.dtype(op.operands[0]);
  const size_t typed = op.kind == OpKind::Shl || op.kind == OpKind::Shr ? 1 : operands.size();
  const auto fits = [&](ir::ValueId value) { return held_type(kernel, facts, value) != DType::I64; };
  const bool is_narrow =
      from == DType::I64 && fits(op.result()) && std::all_of(op.operands.begin(), op.operands.end(), fits);
  for (size_t k = 0; k < typed; ++k) operands[k] = as(operands[k], is_narrow ? DType::I32 : from);
  if (const std::optional<Code> plain = is_integer(from) ? with_ranges(op, facts, operands) : std::nullopt)
    return *plain;
  return lane_code(op.kind, std::move(operands), kernel.precise);
}

}  // namespace tile::lower
