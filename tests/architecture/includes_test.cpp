// Holds every `#include` in src/ and runtime/ to the "May use" column of docs/architecture.md.
#include <doctest/doctest.h>

#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "support/testing.h"

namespace tile::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> trimmed_pieces(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) {
    piece.erase(0, piece.find_first_not_of(" `"));
    pieces.push_back(piece.substr(0, piece.find_last_not_of(" `") + 1));
  }
  return pieces;
}

/// A folder may use itself, what its row names, and all that those may use. Every one in src/ may use `core`.
class Table {
 public:
  explicit Table(const std::string& page) {
    for (const std::string& line : trimmed_pieces(page, '\n')) {
      if (!line.starts_with("| `src/") && !line.starts_with("| `runtime/")) continue;
      const std::vector<std::string> cells = trimmed_pieces(line, '|');
      const std::string name = fs::path(cells.at(1)).parent_path().filename();
      folders_[cells[1]] = name;
      uses_[name] = trimmed_pieces(cells.at(3), ',');
      if (cells[1].starts_with("src/")) uses_[name].emplace_back("core");
    }
  }

  /// The name of the folder that holds `path`, or nothing if it has no row.
  std::string folder_of(const std::string& path) const {
    for (const auto& [prefix, name] : folders_) {
      if (path.starts_with(prefix)) return name;
    }
    return "";
  }

  /// All that a folder may use through its row, itself only if it is in a circle.
  std::set<std::string> reach(const std::string& name) const {
    std::set<std::string> reached;
    for (std::vector<std::string> pending = uses_.at(name); !pending.empty();) {
      const std::string next = pending.back();
      pending.pop_back();
      REQUIRE_MESSAGE(uses_.contains(next), "no row for `", next, "`");
      if (reached.insert(next).second) pending.insert(pending.end(), uses_.at(next).begin(), uses_.at(next).end());
    }
    return reached;
  }

  const std::map<std::string, std::string>& folders() const { return folders_; }

 private:
  std::map<std::string, std::string> folders_;  ///< By path.
  std::map<std::string, std::vector<std::string>> uses_;
};

/// The includes of the file at `path` that break the table.
std::vector<std::string> wrong_includes(const Table& table, const std::string& path, const std::string& text) {
  const std::string own = table.folder_of(path);
  const std::set<std::string> allowed = table.reach(own);
  std::vector<std::string> wrong;
  for (const std::string& line : trimmed_pieces(text, '\n')) {
    if (!line.starts_with("#include")) continue;
    const size_t start = line.find_first_of("\"<") + 1;
    const std::string name = line.substr(start, line.find_first_of("\">", start) - start);
    if (own == "device" && name.starts_with("tile/emulator/twins/")) continue;
    const std::string used = table.folder_of((name.starts_with("tile/") ? "runtime/" : "src/") + name);
    const bool is_antlr = name.starts_with("Tile") || name.starts_with("antlr4");
    const bool is_outside = line[start - 1] == '<' || name.starts_with("embedded/");
    if (is_antlr ? own != "syntax" : used.empty() ? !is_outside : used != own && !allowed.contains(used))
      wrong.push_back(name);
  }
  return wrong;
}

TEST_CASE("every include is one that the architecture's table allows") {
  const Table table(read_text("docs/architecture.md"));
  for (const auto& row : table.folders()) {
    const std::string& path = row.first;
    const std::string& name = row.second;
    CHECK_MESSAGE(fs::is_directory(path), "the table has ", path, ", which does not exist");
    CHECK_MESSAGE(!table.reach(name).contains(name), "`", name, "` uses itself through others");
  }
  for (const char* root : {"src", "runtime/tile"}) {
    for (fs::recursive_directory_iterator next(root), end; next != end; ++next) {
      const std::string path = next->path();
      if (!next->is_regular_file() || next.depth() == 0) continue;
      REQUIRE_MESSAGE(!table.folder_of(path).empty(), "the table has no row for the folder of ", path);
      for (const std::string& name : wrong_includes(table, path, read_text(path)))
        FAIL_CHECK(path, " may not include ", name);
    }
  }
}

TEST_CASE("an include against the table is found") {
  const Table table(read_text("docs/architecture.md"));
  const auto is_wrong = [&](const std::string& path, const std::string& name) {
    return !wrong_includes(table, path, "#include " + name + "\n").empty();
  };
  CHECK(is_wrong("src/interp/a.cpp", "\"passes/facts.h\""));
  CHECK(is_wrong("src/interp/a.cpp", "\"../passes/facts.h\""));
  CHECK(is_wrong("src/sema/a.cpp", "<TileParser.h>"));
  CHECK(is_wrong("runtime/tile/launch/a.cpp", "\"support/check.h\""));
  CHECK(!is_wrong("src/emit/a.cpp", "\"ir/ir.h\""));
}

}  // namespace
}  // namespace tile::testing
