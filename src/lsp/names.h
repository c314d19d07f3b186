// Says what a name in a document refers to, and which names could stand at a place.
#pragma once

#include <optional>
#include <vector>

#include "lsp/document.h"
#include "lsp/symbols.h"

namespace tile::lsp {

class Names {
 public:
  /// `document` must outlive it.
  Names(const Document& document, const Settings& settings);

  struct Meaning {
    Symbol symbol;
    FileId file;  ///< None for what is built in.
  };

  /// The token that `offset` is in, or else a name that ends there. May be null.
  const syntax::Lexeme* token_at(uint32_t offset) const;

  std::optional<Meaning> resolve(uint32_t offset) const;
  std::optional<Location> definition(uint32_t offset) const;

  /// Nearest first, and each name once.
  std::vector<Symbol> completions(uint32_t offset) const;

 private:
  void load(const Import& import, const Settings& settings);
  std::vector<Meaning> visible(uint32_t offset) const;
  bool is_in_comment_or_string(uint32_t offset) const;
  std::vector<Symbol> modules_after(const std::string& typed) const;

  const Document& document_;
  std::vector<std::string> folders_;
  Sources sources_;
  FileId file_;
  std::vector<syntax::Lexeme> tokens_;
  std::vector<Import> imports_;
  std::vector<Symbol> own_;
  std::vector<Meaning> imported_;
  std::vector<Meaning> modules_;
};

}  // namespace tile::lsp
