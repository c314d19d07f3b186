// Finds what `tilec check` would report of a document, and places it all in that document.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lsp/document.h"
#include "support/diagnostics.h"

namespace tile::lsp {

struct Problem {
  Severity severity = Severity::Error;
  Span span;
  std::string message;  ///< With the fix on a line of its own.
  std::vector<std::pair<Location, std::string>> related;
};

/// While someone types, it is enough to compile the first candidate that fits.
enum class Effort : uint8_t { FirstCandidate, AllCandidates };

std::vector<Problem> find_problems(const Document& document, const Settings& settings, Effort effort);

}  // namespace tile::lsp
