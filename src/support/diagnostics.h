// Collects what is wrong with a user's program, and prints it with the source line and a caret.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/source.h"

namespace tile {

enum class Severity : uint8_t { Note, Warning, Error };

struct Diagnostic {
  Severity severity = Severity::Error;
  SourceRange range;  ///< With no file, the diagnostic is about the run as a whole.
  std::string message;
  std::string fix;                ///< What to write instead, where that is known.
  std::vector<Diagnostic> notes;  ///< The chain of inlined calls, the candidate, an earlier definition.
};

class Diagnostics {
 public:
  /// Drops a diagnostic whose place and message were already reported, as happens with each further candidate.
  void report(Diagnostic diagnostic);

  bool has_errors() const { return has_errors_; }
  const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
  std::set<std::pair<SourceRange, std::string>> reported_;
  bool has_errors_ = false;
};

/// `file:line:col: error: message`, then the line, a caret, the fix and the notes. Ends with a newline.
std::string render(const Diagnostic& diagnostic, const Sources& sources);

/// A reader gets this many errors, and as many other diagnostics.
inline constexpr int max_rendered_errors = 50;

/// Each diagnostic in the order reported, and then how many were left out, if any were.
std::string render(const Diagnostics& diagnostics, const Sources& sources);

}  // namespace tile
