// What every test may need: files, goldens, skipping aloud, and running tilec. Tests run in the project's root.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/process.h"
#include "tile/core/files.h"

namespace tile::testing {

/// Each fails the test if it cannot.
std::string read_text(const std::string& path);
void write_text(const std::string& path, std::string_view text);

/// The sorted paths of the files in `folder` whose names end in `suffix`. Fails the test if there are none.
std::vector<std::string> files_in(const std::string& folder, std::string_view suffix);

bool contains(std::string_view text, std::string_view part);

/// Checks that the file at `path` holds `actual`. With TILE_UPDATE_GOLDENS=1, writes it instead.
void check_golden(const std::string& path, std::string_view actual);

/// Prints that the current test is skipped, and why. The caller then returns.
void skip(std::string_view reason);

/// The absolute path of tilec: `$TILEC`, or else the one in this test program's build folder.
std::string tilec_path();

ProcessResult run_tilec(std::vector<std::string> arguments, const ProcessOptions& options = {});

}  // namespace tile::testing

/// Checks that `text` has `part` in it, and shows both if not.
#define CHECK_CONTAINS(text, part)                                                                             \
  do {                                                                                                         \
    const std::string tile_text(text);                                                                         \
    const std::string tile_part(part);                                                                         \
    CHECK_MESSAGE(::tile::testing::contains(tile_text, tile_part), "no \"", tile_part, "\" in:\n", tile_text); \
  } while (false)
