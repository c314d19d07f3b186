// Holds a page's `console` blocks to what their commands print.
#pragma once

#include <filesystem>
#include <sstream>
#include <utility>

#include "cli/workspace.h"

namespace tile::testing {

/// Runs a line as someone would who pasted it into a shell. Their `python3` is `$TILE_TEST_PYTHON`, if that is set.
inline ProcessResult paste(const std::string& line, ProcessOptions options) {
  options.environment.push_back("TILEC=" + tilec_path());
  const std::string commands =
      R"(tilec() { "$TILEC" "$@"; }; python3() { command "${TILE_TEST_PYTHON:-python3}" "$@"; })";
  return run_process({"sh", "-c", commands + "; exec 2>&1; " + line}, options);
}

/// Whether one line of `printed` has the parts of `shown` that lie around each "…", in order.
inline bool has_line(const std::string& printed, std::string_view shown) {
  constexpr std::string_view gap = "…";
  std::istringstream lines(printed);
  for (std::string line; std::getline(lines, line);) {
    size_t at = 0;
    for (size_t start = 0; at != std::string::npos && start <= shown.size();) {
      const std::string_view part = shown.substr(start, shown.find(gap, start) - start);
      at = line.find(part, at);
      if (at != std::string::npos) at += part.size();
      start += part.size() + gap.size();
    }
    if (at != std::string::npos) return true;
  }
  return false;
}

/// The commands run beside `samples`, and beside each block whose first line is `// NAME.tile` or `# NAME.py`.
inline void check_transcripts(const std::string& text) {
  const Workspace here;
  std::filesystem::create_directory_symlink(std::filesystem::absolute("samples"), here.path("samples"));
  std::istringstream page(text);
  std::string fence;
  std::string source;
  std::string printed;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("```")) {
      const std::string first_line = source.substr(0, source.find('\n'));
      if (first_line.starts_with("// ") && first_line.ends_with(".tile")) here.write(first_line.substr(3), source);
      if (first_line.starts_with("# ") && first_line.ends_with(".py")) here.write(first_line.substr(2), source);
      source.clear();
      fence = line;
    } else if (fence == "```tile" || fence == "```python") {
      source += line + "\n";
    } else if (fence == "```console" && line.starts_with("$ ")) {
      const ProcessResult result = paste(line.substr(2), here.process_options());
      CHECK_MESSAGE((result.status == 0) != contains(result.out, "FAILED"), line, "\n", result.out);
      printed = result.out;
    } else if (fence == "```console") {
      CHECK_MESSAGE(has_line(printed, line), "no \"", line, "\" in:\n", printed);
    }
  }
}

}  // namespace tile::testing
