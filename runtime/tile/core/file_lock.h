// Lets processes and threads take turns at changing a file.
#pragma once

#include <string>

#include "tile/core/status.h"

namespace tile {

/// It is held on `PATH.lock`, which is there only meanwhile. The lock ends when its holder does, however that happens.
class FileLock {
 public:
  FileLock() = default;
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  /// Makes the folder if need be, and waits for its turn. Call it once.
  Status acquire(const std::string& path);

 private:
  std::string path_;
  int file_ = -1;
};

}  // namespace tile
