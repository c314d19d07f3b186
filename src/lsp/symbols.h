// Finds what a file declares, and where each name is in scope. It reads tokens, so the file need not parse.
#pragma once

#include <string>
#include <vector>

#include "syntax/tokens.h"

namespace tile::lsp {

struct Symbol {
  enum class Kind : uint8_t { Function, Kernel, Constant, Generic, Parameter, Dimension, Local, Type, Keyword, Module };

  Kind kind = Kind::Local;
  std::string name;
  std::string declaration;  ///< As written, without a function's body.
  std::string doc;          ///< The `///` lines before it.
  uint32_t begin = 0;       ///< Of the name.
  uint32_t scope_begin = 0;
  uint32_t scope_end = UINT32_MAX;

  bool is_global() const { return scope_end == UINT32_MAX; }
};

/// `tokens` are the code tokens of `text`. Of two symbols of one name that are both in scope, the later hides the
/// earlier.
std::vector<Symbol> find_symbols(std::string_view text, const std::vector<syntax::Lexeme>& tokens);

struct Import {
  std::string name;  ///< "std.nn". While it is being typed, it may be empty or end in a dot.
  uint32_t begin = 0;
  uint32_t end = 0;
};

std::vector<Import> find_imports(const std::vector<syntax::Lexeme>& tokens);

}  // namespace tile::lsp
