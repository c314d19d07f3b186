#include "support/utf8.h"

#include <bit>
#include <clocale>
#include <cwchar>

namespace tile {
namespace {

constexpr char32_t replacement_character = 0xfffd;

bool is_surrogate(char32_t code) { return code >= 0xd800 && code <= 0xdfff; }

size_t encoded_bytes(char32_t code) {
  if (code < 0x80) return 1;
  if (code < 0x800) return 2;
  return code < 0x10000 ? 3 : 4;
}

void append_utf8(std::string& text, char32_t code) {
  const size_t bytes = encoded_bytes(code);
  const char32_t marker = bytes == 1 ? 0 : 0xff00U >> bytes;
  text += static_cast<char>(marker | code >> (6 * (bytes - 1)));
  for (size_t rest = bytes - 1; rest > 0; --rest) text += static_cast<char>(0x80 | (code >> (6 * (rest - 1)) & 0x3f));
}

}  // namespace

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead};
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes < 2 || bytes > 4 || bytes > text.size()) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if (!is_continuation_byte(byte)) return {};
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  if (encoded_bytes(code) != bytes || code > 0x10ffff || is_surrogate(code)) return {};
  return {code, bytes};
}

int display_width(char32_t code) {
  // The C library has the tables, but consults them only in a UTF-8 locale, and the process may be in any.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", locale_t{});
  const locale_t previous = uselocale(utf8);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(previous);
  return width < 0 ? 1 : width;
}

bool disturbs_terminal(char32_t code) {
  return (code < 0x20 && code != '\t') || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::string printable(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    const auto [code, bytes] = first_character(line);
    text += code && !disturbs_terminal(*code) ? line.substr(0, bytes) : "\ufffd";
    line.remove_prefix(bytes);
  }
  return text;
}

std::optional<std::string> utf8_from_utf16(std::string_view bytes) {
  if (bytes.size() < 2 || bytes.size() % 2 != 0) return std::nullopt;
  const bool little = bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0);
  const bool big = bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0);
  if (!little && !big) return std::nullopt;

  const auto unit = [&](size_t at) -> char32_t {
    if (at == bytes.size()) return 0;
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return little ? second << 8 | first : first << 8 | second;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, is_surrogate(code) ? replacement_character : code);
  }
  return text;
}

}  // namespace tile
