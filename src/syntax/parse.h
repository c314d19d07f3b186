// Turns the text of a `.tile` file into its syntax tree.
#pragma once

#include <cstddef>
#include <optional>

#include "support/diagnostics.h"
#include "support/source.h"
#include "syntax/ast.h"

namespace tile::syntax {

inline constexpr size_t max_source_bytes = size_t{4} << 20;

/// Counts blocks, brackets, and each link of a chain such as `a + b + c` or `else if`.
inline constexpr int max_nesting = 256;

/// Gives nothing if it reported an error. Safe from many threads, each with its own `diagnostics`.
std::optional<ast::File> parse(const Sources& sources, FileId file, Diagnostics& diagnostics);

}  // namespace tile::syntax
