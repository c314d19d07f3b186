// Reads and replaces whole files, so that a reader never sees half of one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tile/core/status.h"

namespace tile {

Status read_file(const std::string& path, std::string& contents);

struct FileContents {
  std::string path;
  std::string contents;
};

/// Writes each file beside its place, making folders as needed, and renames them only once all are whole on disk. So a
/// full disk or a killed process leaves the earlier files as they were, and processes may race for one path.
Status replace_files(const std::vector<FileContents>& files);

/// `$TILE_CACHE_DIR`, else `$XDG_CACHE_HOME/tilec`, else `~/.cache/tilec`. Empty if none of them is set.
std::string cache_folder();

/// A new, empty folder, which is removed with everything in it when this goes.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace tile
