// Puts a syntax error into words, and knows what people used to Python, Triton, C or Rust probably meant.
#pragma once

#include <string>
#include <string_view>

namespace tile::syntax {

/// Where the parser could not go on. The views are the text of tokens, and are empty past either end of the file.
struct Mismatch {
  std::string expected;  ///< "`;`", "an expression"
  std::string_view before_previous;
  std::string_view previous;
  std::string_view found;
  bool comment_follows_previous = false;  ///< A `//` on the same line.
};

/// "expected `;`, found `let`"
std::string describe(const Mismatch& mismatch);

/// What to write instead, or nothing.
std::string hint(const Mismatch& mismatch);

/// Names a character that is no part of the syntax, by its code too, since it may be invisible or look like another.
std::string describe_stray(std::string_view character);
std::string hint_for_stray(std::string_view character);

}  // namespace tile::syntax
