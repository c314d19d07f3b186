// Puts the user's text into C++ so that it stays text.
#include "emit/text.h"

#include <algorithm>
#include <cctype>

#include "lower/names.h"
#include "support/utf8.h"
#include "tile/core/concat.h"

namespace tile::emit {
namespace {

/// Control characters, and those that reorder how a line is shown.
bool is_unsafe(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string safe_line(std::string_view rest) {
  std::string line;
  while (!rest.empty()) {
    const Character next = first_character(rest);
    line += next.code && !is_unsafe(*next.code) ? rest.substr(0, next.bytes) : " ";
    rest.remove_prefix(next.bytes);
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line.ends_with('\\') || line.ends_with("?\?/") ? line + " ." : line;
}

bool is_word_character(unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; }

}  // namespace

std::string comment(std::string_view marker, std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    const std::string line = safe_line(text.substr(0, end));
    result += concat(marker, line.empty() || line.starts_with(' ') ? "" : " ", line, "\n");
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return result;
}

std::string identifier_from(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (is_word_character(c)) {
      name += c;
    } else if (!name.ends_with('_')) {
      name += '_';
    }
  }
  return name;
}

bool is_namespace(std::string_view name) {
  if (const size_t colons = name.find("::"); colons != std::string_view::npos) {
    return is_namespace(name.substr(0, colons)) && is_namespace(name.substr(colons + 2));
  }
  if (name.empty() || identifier_from(name) != name || std::isalpha(static_cast<unsigned char>(name[0])) == 0)
    return false;
  // `cpp_name` also avoids whatever merely looks like a macro, which a user who names a namespace may well mean.
  const bool could_be_keyword = std::islower(static_cast<unsigned char>(name[0])) != 0 && !name.starts_with("cuda");
  return !could_be_keyword || name.ends_with('_') || cpp_name(name) == name;
}

std::string raw_string(std::string_view text) {
  std::string fence = "plan";
  for (int number = 2; text.find(concat(")", fence, "\"")) != std::string_view::npos; ++number)
    fence = concat("plan", number);
  return concat("R\"", fence, "(\n", text, ")", fence, "\"");
}

}  // namespace tile::emit
