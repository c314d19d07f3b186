// Holds the editors' lists of words to the compiler's.
#include <doctest/doctest.h>

#include "support/testing.h"
#include "syntax/tokens.h"
#include "tile/core/dtype.h"

namespace tile::testing {
namespace {

/// Whether `word` stands in `text` between two of `separators`.
bool lists_word(const std::string& text, const std::string& word, std::string_view separators) {
  for (const char before : separators) {
    for (const char after : separators) {
      if (contains(text, before + word + after)) return true;
    }
  }
  return false;
}

TEST_CASE("the editors know every keyword and type") {
  std::vector<std::string> words = syntax::keywords();
  CHECK(words.size() > 20);
  for (const DTypeInfo& row : all_dtypes) words.emplace_back(row.name);
  const std::string textmate = read_text("editors/vscode/tile.tmLanguage.json");
  const std::string vim = read_text("editors/neovim/syntax/tile.vim");
  for (const std::string& word : words) {
    CHECK_MESSAGE(lists_word(textmate, word, "(|)"), word);
    CHECK_MESSAGE(lists_word(vim.substr(vim.find("syntax keyword")), word, " \n"), word);
  }
}

}  // namespace
}  // namespace tile::testing
