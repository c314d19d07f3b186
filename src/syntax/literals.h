// Gives the values of literals that the lexer has accepted.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tile::syntax {

/// Nothing if it needs more than 64 bits.
std::optional<uint64_t> integer_value(std::string_view text);

/// Nothing if an `f64` would overflow or become zero.
std::optional<double> float_value(std::string_view text);

/// `text` includes the quotes. Nothing if it has an escape other than `\n`, `\t`, `\"` and `\\`.
std::optional<std::string> string_value(std::string_view text);

/// The inverse of `string_value`.
std::string string_literal(std::string_view value);

}  // namespace tile::syntax
