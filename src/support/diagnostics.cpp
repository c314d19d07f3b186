#include "support/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/utf8.h"

namespace tile {
namespace {

/// A line of up to twice this many bytes is shown whole. Of a longer one, this many on each side of the caret.
constexpr size_t window_reach = 100;

std::string_view label(Severity severity) {
  switch (severity) {
    case Severity::Note: return "note";
    case Severity::Warning: return "warning";
    case Severity::Error: break;
  }
  return "error";
}

/// A source line and the line of marks below it, kept in step.
struct Excerpt {
  std::string text;
  std::string marks;

  void append(std::string_view part, char mark) {
    while (!part.empty()) {
      const auto [code, bytes] = first_character(part);
      const bool printable = code && !disturbs_terminal(*code);
      text += printable ? part.substr(0, bytes) : "\ufffd";
      if (code == '\t') {
        marks += '\t';
      } else {
        marks.append(printable ? display_width(*code) : 1, mark);
      }
      part.remove_prefix(bytes);
    }
  }
};

size_t character_start(std::string_view line, size_t at) {
  for (int step = 0; step < 3 && at > 0 && at < line.size() && is_continuation_byte(line[at]); ++step) --at;
  return at;
}

std::string excerpt(SourceRange range, const Sources& sources) {
  const std::string_view line = sources.line_text(range);
  const size_t caret = sources.text(range).data() - line.data();
  const bool whole = line.size() <= 2 * window_reach;
  const size_t first = whole ? 0 : character_start(line, caret - std::min(caret, window_reach));
  const size_t last = whole ? line.size() : character_start(line, std::min(line.size(), caret + window_reach));
  const size_t marked_end = std::min(last, caret + (range.end - range.begin));

  Excerpt out;
  if (first > 0) out.append("...", ' ');
  out.append(line.substr(first, caret - first), ' ');
  const size_t indent = out.marks.size();
  out.append(line.substr(caret, marked_end - caret), '~');
  out.marks.resize(std::max(out.marks.size(), indent + 1));
  out.marks[indent] = '^';
  const std::string marks = out.marks;
  out.append(line.substr(marked_end, last - marked_end), ' ');
  return fmt::format("{}{}\n{}\n", out.text, last < line.size() ? "..." : "", marks);
}

}  // namespace

void Diagnostics::report(Diagnostic diagnostic) {
  has_errors_ |= diagnostic.severity == Severity::Error;
  if (reported_.emplace(diagnostic.range, diagnostic.message).second) all_.push_back(std::move(diagnostic));
}

std::string render(const Diagnostic& diagnostic, const Sources& sources) {
  std::string text = fmt::format("{}: {}\n", label(diagnostic.severity), diagnostic.message);
  if (const SourceRange range = diagnostic.range; range.file) {
    const auto [line, column] = sources.position(range);
    text = fmt::format("{}:{}:{}: {}{}", sources.path(range.file), line, column, text, excerpt(range, sources));
  }
  if (!diagnostic.fix.empty()) text += fmt::format("help: {}\n", diagnostic.fix);
  for (const Diagnostic& note : diagnostic.notes) text += render(note, sources);
  return text;
}

std::string render(const Diagnostics& diagnostics, const Sources& sources) {
  std::string text;
  int errors = 0;
  int others = 0;
  int left_out = 0;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    int& count = diagnostic.severity == Severity::Error ? errors : others;
    if (++count <= max_rendered_errors) {
      text += render(diagnostic, sources);
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) text += fmt::format("note: {} more not shown\n", left_out);
  return text;
}

}  // namespace tile
