// Puts the user's text into C++ so that it stays text.
#pragma once

#include <string>
#include <string_view>

namespace tile::emit {

/// One comment line for each line of `text`, each starting with `marker` and ending in a newline. No line can continue
/// onto the next, or hold a character that a compiler warns of.
std::string comment(std::string_view marker, std::string_view text);

/// `text` with each run of characters that an identifier cannot hold as one underscore.
std::string identifier_from(std::string_view text);

/// Whether `name` can be written after `namespace`, and leaves `tile` and `std` their meanings: `a` or `a::b`.
bool is_namespace(std::string_view name);

/// A raw string literal that holds `text`.
std::string raw_string(std::string_view text);

}  // namespace tile::emit
