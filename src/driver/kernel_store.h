// Compiles one architecture's kernels when they are first needed, through the disk cache.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "driver/toolchain.h"

namespace tile {

/// Safe from many threads.
class KernelStore {
 public:
  struct Binary {
    std::shared_ptr<const std::string> image;  ///< Kernels that were compiled together share it.
    std::string name;                          ///< The kernel's name in the image.
  };

  /// `kernels` must outlive it.
  KernelStore(const std::vector<emit::Kernel>& kernels, std::unique_ptr<Toolchain> toolchain);

  /// Compiles those of `numbers` that are in neither memory nor the cache, in one batch for each core.
  Status prepare(const std::set<int>& numbers);

  Status get(int number, Binary& binary);

 private:
  std::string key_of(int number) const;
  bool load_cached(int number);

  const std::vector<emit::Kernel>& kernels_;
  std::unique_ptr<Toolchain> toolchain_;
  std::string identity_;
  std::mutex mutex_;
  std::map<int, Binary> binaries_;
  std::map<std::string, std::shared_ptr<const std::string>> images_;  // By their keys in the cache.
};

}  // namespace tile
