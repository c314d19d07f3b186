// Lays out source text in the one usual way. Only the space between tokens changes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tile::syntax {

/// One statement a line, two spaces a block, four a continuation, and at most one blank line in a row. A line that the
/// author broke stays broken, and one past 120 columns is broken. A byte-order mark and "\r\n" line ends are kept.
///
/// It takes a file with errors too. It gives nothing if the result would read as other tokens, which takes an error.
std::optional<std::string> format(std::string_view text);

}  // namespace tile::syntax
