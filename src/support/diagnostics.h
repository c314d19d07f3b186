// Collects what is wrong with a user's program, and prints it with the source line and a caret.
#pragma once

#include <string>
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

  bool has_errors() const;
  const std::vector<Diagnostic>& all() const { return all_; }

 private:
  std::vector<Diagnostic> all_;
};

/// `file:line:col: error: message`, then the line, a caret, the fix and the notes. Ends with a newline.
std::string render(const Diagnostic& diagnostic, const Sources& sources);

}  // namespace tile
