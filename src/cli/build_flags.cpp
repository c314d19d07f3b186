// Tells other build systems where the runtime is.
#include "cli/build_flags.h"

#include <filesystem>

#include "cli/command.h"
#include "driver/process.h"
#include "tile/core/concat.h"

namespace tile::cli {
namespace {

namespace fs = std::filesystem;

/// The first of the two folders that has `proof` in it. A relative one starts from this program's own.
std::string find_folder(const fs::path& installed, const fs::path& built, const std::string& proof) {
  const fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {here / installed, here / built}) {
    if (std::error_code ignored; fs::exists(folder / proof, ignored)) return folder.lexically_normal();
  }
  throw Stop(Exit::Failure,
             concat("cannot find ", proof, " near ", here.string(), "; install the runtime with `cmake --install`"));
}

}  // namespace

std::string compile_flags() {
  return shell_quote("-I" + find_folder(TILE_INSTALLED_INCLUDE, TILE_BUILT_INCLUDE, "tile/launch/library.h"));
}

std::string link_flags() {
  return concat(shell_quote("-L" + find_folder(TILE_INSTALLED_LIB, TILE_BUILT_LIB, "libtile_launch.a")),
                " -ltile_launch -ltile_emulator -ltile_core -ldl -lpthread");
}

}  // namespace tile::cli
