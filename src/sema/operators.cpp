#include "sema/operators.h"

#include "sema/arithmetic.h"
#include "sema/convert.h"
#include "sema/presence.h"
#include "support/check.h"

namespace tile::sema {
namespace {

using ast::BinaryOp;
using ir::OpKind;

Value on_numbers(Emitter& e, BinaryOp op, const Value& a, const Value& b) {
  const auto apply = [&](OpKind kind) { return arithmetic(e, kind, {a, b}, ast::spelling(op)); };
  switch (op) {
    case BinaryOp::Multiply: return apply(OpKind::Mul);
    case BinaryOp::Divide: return apply(OpKind::Div);
    case BinaryOp::Remainder: return apply(OpKind::Mod);
    case BinaryOp::Add: return apply(OpKind::Add);
    case BinaryOp::Subtract: return apply(OpKind::Sub);
    case BinaryOp::ShiftLeft: return apply(OpKind::Shl);
    case BinaryOp::ShiftRight: return apply(OpKind::Shr);
    case BinaryOp::BitAnd: return apply(OpKind::And);
    case BinaryOp::BitXor: return apply(OpKind::Xor);
    case BinaryOp::BitOr: return apply(OpKind::Or);
    case BinaryOp::Equal: return apply(OpKind::Eq);
    case BinaryOp::NotEqual: return apply(OpKind::Ne);
    case BinaryOp::Less: return apply(OpKind::Lt);
    case BinaryOp::LessEqual: return apply(OpKind::Le);
    case BinaryOp::Greater: return arithmetic(e, OpKind::Lt, {b, a});
    case BinaryOp::GreaterEqual: return arithmetic(e, OpKind::Le, {b, a});
    case BinaryOp::And: return where(e, a, widen(e, b, DType::Bool), Constant::of_bool(false));
    case BinaryOp::Or: return where(e, a, Constant::of_bool(true), widen(e, b, DType::Bool));
    case BinaryOp::Fill: return fill(e, a, b);
  }
  TILE_BUG("unknown operator");
}

Value on_pointers(Emitter& e, BinaryOp op, const Value& a, const Value& b) {
  if (op == BinaryOp::Fill) return fill(e, a, b);
  if (is_comparison(op) || (op == BinaryOp::Subtract && b.is<Pointer>())) {
    check_same_base(e, a, b);
    return on_numbers(e, op, lanes_of(a), lanes_of(b));
  }
  if (op != BinaryOp::Add && op != BinaryOp::Subtract) e.fail(Diag::PointerOperator, ast::spelling(op));
  const Value& pointer = a.is<Pointer>() ? a : b;
  return like(pointer, on_numbers(e, op, lanes_of(pointer), to_index(e, a.is<Pointer>() ? b : a)));
}

/// `T == f16` and `axis != none`: these are decided when compiling.
std::optional<bool> are_same_entity(const Value& a, const Value& b) {
  if (a.is<None>() || b.is<None>()) return a.is<None>() && b.is<None>();
  if (a.held.index() != b.held.index()) return std::nullopt;
  if (const auto* function = a.as<Function>()) {
    return function->definition == b.get<Function>().definition && function->builtin == b.get<Function>().builtin;
  }
  if (a.is<DType>() || a.is<Symbol>()) return source_text(a) == source_text(b);
  return std::nullopt;
}

}  // namespace

Value unary(Emitter& e, ast::UnaryOp op, const Value& operand) {
  if (op == ast::UnaryOp::Not) return arithmetic(e, OpKind::Not, {widen(e, operand, DType::Bool)});
  return arithmetic(e, op == ast::UnaryOp::Negate ? OpKind::Neg : OpKind::Not, {operand}, ast::spelling(op));
}

Value binary(Emitter& e, BinaryOp op, const Value& a, const Value& b) {
  if (op == BinaryOp::Equal || op == BinaryOp::NotEqual) {
    if (const auto same = are_same_entity(a, b)) return Constant::of_bool(*same == (op == BinaryOp::Equal));
  }
  return a.is<Pointer>() || b.is<Pointer>() ? on_pointers(e, op, a, b) : on_numbers(e, op, a, b);
}

}  // namespace tile::sema
