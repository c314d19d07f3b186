// Gives each operator of the language its meaning, on numbers, pointers and types.
#pragma once

#include "sema/emitter.h"
#include "syntax/ast.h"

namespace tile::sema {

Value unary(Emitter& e, ast::UnaryOp op, const Value& operand);
Value binary(Emitter& e, ast::BinaryOp op, const Value& a, const Value& b);

}  // namespace tile::sema
