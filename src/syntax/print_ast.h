// Prints a syntax tree, for `--emit ast`.
#pragma once

#include <string>

#include "syntax/ast.h"

namespace tile::ast {

/// One line for each declaration and statement, indented by depth. An expression is in prefix form: `(+ a (* b c))`.
std::string print(const File& file);

}  // namespace tile::ast
