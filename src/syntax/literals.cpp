#include "syntax/literals.h"

#include <charconv>

namespace tile::syntax {
namespace {

constexpr std::string_view escape_letters = "nt\"\\";
constexpr std::string_view escaped_characters = "\n\t\"\\";

template <class Number, class Format>
std::optional<Number> number_value(std::string_view text, Format format) {
  std::string digits(text);
  std::erase(digits, '_');
  Number value{};
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value, format).ec != std::errc{})
    return std::nullopt;
  return value;
}

}  // namespace

std::optional<uint64_t> integer_value(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return number_value<uint64_t>(text.substr(2), 16);
  return number_value<uint64_t>(text, 10);
}

std::optional<double> float_value(std::string_view text) {
  return number_value<double>(text, std::chars_format::general);
}

std::optional<std::string> string_value(std::string_view text) {
  std::string value;
  for (size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] != '\\') {
      value += text[at];
      continue;
    }
    const size_t escape = escape_letters.find(text[++at]);
    if (escape == std::string_view::npos) return std::nullopt;
    value += escaped_characters[escape];
  }
  return value;
}

std::string string_literal(std::string_view value) {
  std::string text = "\"";
  for (const char character : value) {
    const size_t escape = escaped_characters.find(character);
    if (escape == std::string_view::npos) {
      text += character;
    } else {
      text += {'\\', escape_letters[escape]};
    }
  }
  return text + '"';
}

}  // namespace tile::syntax
