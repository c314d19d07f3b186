// A file that is open in the editor, and positions in it as the protocol counts them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/source.h"
#include "target/target.h"

namespace tile::lsp {

/// Both count from 0, and `character` in UTF-16 code units.
struct Position {
  int line = 0;
  int character = 0;
};

struct Span {
  Position start;
  Position end;
};

struct Location {
  std::string path;
  Span span;
};

Position position_of(std::string_view text, uint32_t offset);
Span span_of(std::string_view text, uint32_t begin, uint32_t end);

/// A position past the end of its line, or of the text, means that end.
uint32_t offset_of(std::string_view text, Position position);

/// A module of the standard library has no file, so it is first written to the cache folder.
Location location_of(const Sources& sources, SourceRange range);

std::string path_of_uri(std::string_view uri);
std::string uri_of_path(const std::string& path);

/// What the command line would be told.
struct Settings {
  std::vector<Target> targets;  ///< There is at least one.
  std::vector<std::string> import_paths;
};

struct Document {
  Document(std::string_view uri, std::string written);

  std::string path;
  std::string raw;   ///< As the editor sent it.
  std::string text;  ///< With "\n" for line ends, and a space for a byte-order mark. Offsets count in this.
};

}  // namespace tile::lsp
