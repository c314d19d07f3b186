// Finds an operator by its spelling.
#pragma once

#include <string_view>

#include "syntax/ast.h"

namespace tile::ast {

/// The inverses of `spelling`. The grammar has made sure that `text` is an operator.
UnaryOp unary_op(std::string_view text);
BinaryOp binary_op(std::string_view text);

}  // namespace tile::ast
