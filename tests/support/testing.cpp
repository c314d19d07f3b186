// What every test may need: files, goldens, skipping aloud, and running tilec.
#include "support/testing.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <ostream>

namespace tile::testing {
namespace {

namespace fs = std::filesystem;

std::string_view line_around(std::string_view text, size_t place) {
  const size_t begin = text.substr(0, place).rfind('\n') + 1;
  return text.substr(begin, text.find('\n', begin) - begin);
}

}  // namespace

std::string read_text(const std::string& path) {
  std::string text;
  const Status status = read_file(path, text);
  REQUIRE_MESSAGE(status.ok(), status.message());
  return text;
}

void write_text(const std::string& path, std::string_view text) {
  const Status status = replace_files({{path, std::string(text)}});
  REQUIRE_MESSAGE(status.ok(), status.message());
}

std::vector<std::string> files_in(const std::string& folder, std::string_view suffix) {
  std::vector<std::string> paths;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().string().ends_with(suffix)) paths.push_back(entry.path());
  }
  REQUIRE_MESSAGE(!paths.empty(), "no such files in ", folder);
  std::sort(paths.begin(), paths.end());
  return paths;
}

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void check_golden(const std::string& path, std::string_view actual) {
  std::string expected;
  const Status status = read_file(path, expected);
  const bool same = status.ok() && expected == actual;
  if (const char* update = std::getenv("TILE_UPDATE_GOLDENS"); update != nullptr && std::string_view(update) == "1") {
    if (!same) write_text(path, actual);
    return;
  }
  const auto place = std::mismatch(actual.begin(), actual.end(), expected.begin(), expected.end()).first;
  const auto offset = static_cast<size_t>(place - actual.begin());
  CHECK_MESSAGE(
      same, fmt::format("{}:{} differs; `./dev update-goldens` rewrites it\n  golden: {}\n  actual: {}", path,
                        std::count(actual.begin(), place, '\n') + 1,
                        status.ok() ? line_around(expected, offset) : status.message(), line_around(actual, offset)));
}

void skip(std::string_view reason) {
  fmt::print("SKIPPED: {}: {}\n", doctest::getContextOptions()->currentTest->m_name, reason);
}

std::string tilec_path() {
  if (const char* path = std::getenv("TILEC")) return fs::absolute(path);
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return fs::exists(folder / "tilec") ? folder / "tilec" : folder.parent_path() / "tilec";
}

ProcessResult run_tilec(std::vector<std::string> arguments, const ProcessOptions& options) {
  arguments.insert(arguments.begin(), tilec_path());
  return run_process(arguments, options);
}

}  // namespace tile::testing
