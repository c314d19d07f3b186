// Describes what is under the cursor: a value's type, shape and mask, or a declaration.
#pragma once

#include <optional>
#include <string>

#include "lsp/document.h"

namespace tile::lsp {

struct Hover {
  std::string markdown;
  Span span;
};

std::optional<Hover> find_hover(const Document& document, const Settings& settings, uint32_t offset);

}  // namespace tile::lsp
