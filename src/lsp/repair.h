// Blanks out what is wrong with a text, so that the compiler can check the rest. Every other token keeps its place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tile::lsp {

/// Removes the statement at each offset, with its block if it has one, and closes the blocks that are open. Says
/// whether that changed anything.
bool repair(std::string& text, const std::vector<uint32_t>& errors);

}  // namespace tile::lsp
