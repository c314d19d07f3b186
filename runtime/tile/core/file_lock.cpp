// Lets processes and threads take turns at changing a file.
#include "tile/core/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "tile/core/concat.h"

namespace tile {
namespace {

/// The holder before removes the file as it leaves, and a lock on a file that has no name keeps nobody out.
bool still_has_name(int file, const std::string& path) {
  struct stat held = {};
  struct stat named = {};
  return ::fstat(file, &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

}  // namespace

Status FileLock::acquire(const std::string& path) {
  path_ = path + ".lock";
  std::error_code ignored;  // Opening says what is wrong.
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  while (true) {
    const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    const int error = file >= 0 && ::flock(file, LOCK_EX) == 0 ? 0 : errno;
    if (error == 0 && still_has_name(file, path_)) {
      file_ = file;
      return {};
    }
    if (file >= 0) ::close(file);
    if (error == 0 || error == EINTR) continue;
    return {Status::Code::Failed, concat("cannot lock ", path, ": ", std::generic_category().message(error))};
  }
}

FileLock::~FileLock() {
  if (file_ < 0) return;
  ::unlink(path_.c_str());
  ::flock(file_, LOCK_UN);  // Closing is not enough if a child has inherited it.
  ::close(file_);
}

}  // namespace tile
