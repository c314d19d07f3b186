#include "lsp/repair.h"

#include <algorithm>
#include <utility>

#include "syntax/tokens.h"

namespace tile::lsp {
namespace {

using Tokens = std::vector<syntax::Lexeme>;

/// Puts each missing `}` on the space before the next declaration, or after the text.
bool close_blocks(std::string& text, const Tokens& tokens) {
  std::string closed = text;
  for (const syntax::Lexeme& token : tokens) {
    if (token.text != "{" || (token.closer < std::ssize(tokens) && tokens[token.closer].text == "}")) continue;
    if (token.closer == std::ssize(tokens)) {
      closed += "\n}";
      continue;
    }
    const size_t room = closed.find_first_not_of('}', tokens[token.closer - 1].end());
    if (room < tokens[token.closer].begin && (closed[room] == ' ' || closed[room] == '\n')) closed[room] = '}';
  }
  return std::exchange(text, closed) != closed;
}

/// The bytes of the statement that has a token at `offset`, or that ends just before it.
std::pair<uint32_t, uint32_t> statement_at(const Tokens& tokens, uint32_t offset) {
  const int count = static_cast<int>(tokens.size());
  const auto is_before = [&](const syntax::Lexeme& token) { return token.begin <= offset; };
  int first =
      std::max(static_cast<int>(std::partition_point(tokens.begin(), tokens.end(), is_before) - tokens.begin()) - 1, 0);
  // The parser blames the token after a statement that stops short. A new line is likelier the next one than its rest.
  const bool follows_unfinished = first > 0 && tokens[first].begin == offset && tokens[first].line_ends_before > 0 &&
                                  !syntax::is_one_of(tokens[first - 1].text, {";", "{", "}"});
  const bool is_early_brace = first > 0 && tokens[first].text == "}" && !tokens[first].starts_statement;
  int last = follows_unfinished || is_early_brace ? --first : first;
  const bool stops_short = follows_unfinished || is_early_brace || offset >= tokens[last].end();
  while (first > 0 && (!tokens[first].starts_statement || tokens[first].text == "else")) --first;
  for (; !stops_short && last + 1 < count && tokens[last].text != ";"; ++last) {
    if (tokens[last].text == "{") last = std::min(tokens[last].closer, count - 1);
    if (last + 1 == count || tokens[last + 1].text == "}" ||
        (tokens[last + 1].starts_statement && tokens[last + 1].text != "else" && tokens[last].text != "{"))
      break;
  }
  return {tokens[first].begin, tokens[last].end()};
}

}  // namespace

bool repair(std::string& text, const std::vector<uint32_t>& errors) {
  const std::string before = text;
  const Tokens tokens = syntax::read_code_tokens(before);
  if (tokens.empty()) return false;
  if (close_blocks(text, tokens)) return true;
  for (const uint32_t offset : errors) {
    const bool is_false_comment = offset < before.size() && before[offset] == '#';
    const auto [begin, end] =
        is_false_comment ? std::pair<uint32_t, uint32_t>(offset, std::min(before.find('\n', offset), before.size()))
                         : statement_at(tokens, offset);
    std::replace_if(
        text.begin() + begin, text.begin() + end, [](char c) { return c != '\n'; }, ' ');
  }
  return text != before;
}

}  // namespace tile::lsp
