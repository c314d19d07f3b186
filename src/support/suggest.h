// Finds the name that a misspelt one was probably meant to be.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tile {

/// The first of the candidates that are fewest edits from `name`, if that is few enough to be a slip.
std::optional<std::string> closest_name(std::string_view name, const std::vector<std::string>& candidates);

/// "did you mean `values`?", for `Diagnostic::fix`. Empty if no candidate is close.
std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace tile
