// What a tuning test sets for as long as it runs: a cache folder of its own, and somewhere for warnings to go.
#pragma once

#include <cstdlib>
#include <mutex>
#include <string>

#include "tile/core/files.h"
#include "tile/launch/tuning.h"

namespace tile::testing {

class ColdCache {
 public:
  ColdCache() {
    ::setenv("TILE_CACHE_DIR", folder_.path().c_str(), 1);
    set_warning_handler([this](const std::string& message) {
      const std::lock_guard lock(mutex_);
      warnings += message + "\n";
    });
  }

  ~ColdCache() {
    ::setenv("TILE_CACHE_DIR", earlier_.c_str(), 1);
    set_warning_handler({});
    set_tuning(false);
  }

  std::string tuning_folder() const { return folder_ / "tuning"; }

  std::string warnings;

 private:
  std::string earlier_ = cache_folder();
  TempFolder folder_;
  std::mutex mutex_;
};

}  // namespace tile::testing
