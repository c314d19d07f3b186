#include "syntax/hints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "support/suggest.h"
#include "support/utf8.h"

namespace tile::syntax {
namespace {

/// Each field lists the spellings that it matches, with a space between them. An empty one matches anything.
struct Habit {
  std::string_view previous;
  std::string_view found;
  std::string_view expected;
  std::string_view hint;
};

// The first row that matches is used.
constexpr auto habits = std::to_array<Habit>({
    {"", "**", "", "a power is `pow(a, b)`"},
    {"", "++", "", "write `x += 1`"},
    {"", "...", "", "write a `:` for each axis"},
    {"", "..=", "", "a range excludes its end: write `lo..hi + 1`"},
    {"", R"(""")", "", "a kernel is documented with `///` lines before it"},
    {"", "and", "", "write `&&` for `and`"},
    {"", "or", "", "write `||` for `or`"},
    {"", "is", "", "`given(t)` tells whether an optional tensor was passed"},
    {"not", "", "", "write `!` for `not`"},
    {"elif", "", "", "write `else if`"},
    {"pass", "", "", "an empty block is `{}`"},
    {"lambda", "", "", "declare a `fn`, and pass its name"},
    {"assert", "", "", R"(write `assert(condition, "why");`)"},
    {"", "def", "", "write `kernel name(...) { ... }`, or `fn` for a function that kernels call"},
    {"", "__global__ void", "", "write `kernel name(x: f32[N], out: mut f32[N]) { ... }`"},
    {"", "from", "declaration", "write `import std.nn;`, which brings all of its names into scope"},
    {"triton tl", "", "", "there is no `triton` to import or name: write `kernel`, and `load` for `tl.load`"},
    {"language", "as", "", "there is no `triton` to import or name: write `kernel`, and `load` for `tl.load`"},
    {"", "let var", "declaration", "outside a function, write `const`"},
    {"let", "mut", "", "write `var` for a value that changes"},
    {"mut", "*", "", "write `*mut T`"},
    {"auto int float double bool", "", "`;`", "write `let x = ...;`, or `var` for a value that changes"},
    {"for", "(", "", "write `for i in 0..n { ... }`"},
    {"", ",", "`in`", "each variable has its own range, as in `grid m in 0..M, n in 0..N;`"},
    {"", "?", "`;` `)` `]`", "write `where(condition, a, b)`"},
    {"", "if", "`)` `]`", "write `where(condition, a, b)`"},
    {"", "@", "`;` `)` `]`", "a matrix product is `dot(a, b)`"},
    {"", ":", "`{`", "a block goes between `{` and `}`"},
    {"else", ":", "", "a block goes between `{` and `}`"},
    {"", "=", "`{`", "a comparison is `==`"},
    {"", ":", "`]`", "a slice has no step: index with a block, such as `2 * arange(n)`"},
    {"", "..", "`]`", "a slice is `lo:hi`"},
    {"", "[", "`=`", "give only the element type: the shape comes from the value"},
    {"", ";", "`=`", "every name needs a value from the start"},
    {"", ", )", "`:`", "each parameter needs a type, as in `x: f32[N]`"},
    {"", "<< & ^ | == != < && ||", "`>`", "put parentheses around the default"},
    {"", ".", "expression", "a number has digits on both sides of its point, as in `0.5`"},
    {"", "+", "expression", "there is no unary `+`"},
});

bool lists(std::string_view spellings, std::string_view text) {
  return spellings.empty() || fmt::format(" {} ", spellings).find(fmt::format(" {} ", text)) != std::string::npos;
}

bool matches(const Habit& habit, const Mismatch& mismatch) {
  const std::string_view expected = std::string_view(mismatch.expected).substr(mismatch.expected.rfind(' ') + 1);
  return lists(habit.previous, mismatch.previous) && lists(habit.found, mismatch.found) &&
         lists(habit.expected, expected);
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front()));
}

bool ends_operand(std::string_view text) {
  return !text.empty() &&
         (std::isalnum(static_cast<unsigned char>(text.back())) || lists("_ ) ]", text.substr(text.size() - 1)));
}

std::string quote(std::string_view token) {
  constexpr size_t longest = 40;
  if (token.empty()) return "the end of the file";
  if (token.front() == '"' && token != R"(""")") return "a string";
  return fmt::format("`{}{}`", token.substr(0, longest), token.size() > longest ? "..." : "");
}

}  // namespace

std::string describe(const Mismatch& mismatch) {
  if (mismatch.expected.empty())
    return fmt::format("unexpected {} after {}", quote(mismatch.found), quote(mismatch.previous));
  return fmt::format("expected {}, found {}", mismatch.expected, quote(mismatch.found));
}

std::string hint(const Mismatch& mismatch) {
  const auto* habit =
      std::find_if(habits.begin(), habits.end(), [&](const Habit& row) { return matches(row, mismatch); });
  if (mismatch.comment_follows_previous && ends_operand(mismatch.previous) && !lists("pass", mismatch.previous)) {
    return "`//` starts a comment: integer division is `/`, and rounds down";
  }
  if (habit != habits.end()) return std::string(habit->hint);
  if (mismatch.previous == "." && starts_with_digit(mismatch.before_previous)) {
    return fmt::format("a number has digits on both sides of its point: write `{}.0`", mismatch.before_previous);
  }
  if (mismatch.expected == "a declaration") {
    const std::string meant = did_you_mean(mismatch.found, {"kernel", "pipeline", "import", "const"});
    return meant.empty() ? "a file holds `import`, `const`, `fn`, `kernel` and `pipeline`" : meant;
  }
  if (mismatch.expected == "`;`" && lists("; { }", mismatch.before_previous)) {
    return did_you_mean(mismatch.previous, {"let", "var", "const", "grid", "for", "while", "return", "temp"});
  }
  return {};
}

std::string describe_stray(std::string_view character) {
  const auto code = static_cast<uint32_t>(first_character(character).code.value_or(0));
  if (code < 0x20 || (code >= 0x7f && code < 0xa0) || display_width(code) == 0) {
    return fmt::format("unexpected invisible character U+{:04X}", code);
  }
  if (code < 0x80) return fmt::format("unexpected character `{}`", character);
  const bool curly = code >= 0x2018 && code <= 0x201f;
  return fmt::format("unexpected {} `{}` (U+{:04X})", curly ? "curly quote" : "character", character, code);
}

std::string hint_for_stray(std::string_view character) {
  if (lists("' \u2018 \u2019 \u201a \u201c \u201d \u201e", character)) return "a string goes between plain `\"` quotes";
  if (lists("\u2010 \u2011 \u2013 \u2014 \u2212", character)) return "write a plain `-`";
  if (character == "\\") return "a statement runs on to its `;`, so a line needs no continuation";
  return character.size() > 1 ? "outside comments and strings, a file is ASCII" : "";
}

}  // namespace tile::syntax
