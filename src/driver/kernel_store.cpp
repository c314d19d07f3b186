// Compiles one architecture's kernels when they are first needed.
//
// The cache has an entry for each image, and one for each kernel that holds "IMAGE_KEY NAME". So a kernel is found
// again whichever others it is asked for with.
#include "driver/kernel_store.h"

#include <algorithm>

#include "driver/disk_cache.h"
#include "driver/parallel.h"
#include "emit/files.h"
#include "tile/core/concat.h"

namespace tile {

KernelStore::KernelStore(const std::vector<emit::Kernel>& kernels, std::unique_ptr<Toolchain> toolchain)
    : kernels_(kernels), toolchain_(std::move(toolchain)), identity_(toolchain_->identity()) {}

std::string KernelStore::key_of(int number) const {
  emit::Kernel kernel = kernels_[number];
  kernel.name.clear();  // It counts the kernels before this one, which vary.
  return content_hash(concat(identity_, "\n", emit::kernel_definition(kernel, "")));
}

bool KernelStore::load_cached(int number) {
  const std::string link = read_cached(key_of(number)).value_or("");
  const size_t space = link.find(' ');
  if (space == std::string::npos) return false;
  std::shared_ptr<const std::string>& image = images_[link.substr(0, space)];
  if (!image) {
    std::optional<std::string> bytes = read_cached(link.substr(0, space));
    if (!bytes) return false;
    image = std::make_shared<const std::string>(std::move(*bytes));
  }
  binaries_[number] = {image, link.substr(space + 1)};
  return true;
}

Status KernelStore::prepare(const std::set<int>& numbers) {
  const std::lock_guard lock(mutex_);
  std::vector<int> missing;
  for (const int number : numbers) {
    if (!binaries_.contains(number) && !load_cached(number)) missing.push_back(number);
  }
  struct Batch {
    std::vector<emit::Kernel> kernels;
    std::shared_ptr<std::string> image = std::make_shared<std::string>();
    Status status;
  };
  std::vector<Batch> batches(std::min(missing.size(), job_count()));
  for (size_t index = 0; index < missing.size(); ++index)
    batches[index % batches.size()].kernels.push_back(kernels_[missing[index]]);
  parallel_for(batches.size(), [&](size_t index) {
    Batch& batch = batches[index];
    batch.status = toolchain_->compile(batch.kernels, *batch.image);
  });
  for (size_t first = 0; first < batches.size(); ++first) {
    const Batch& batch = batches[first];
    TILE_TRY(batch.status);
    const std::string image_key = content_hash(*batch.image);
    write_cached(image_key, *batch.image);
    for (size_t index = first; index < missing.size(); index += batches.size()) {
      const Binary& binary = binaries_[missing[index]] = {batch.image, kernels_[missing[index]].name};
      write_cached(key_of(missing[index]), concat(image_key, " ", binary.name));
    }
  }
  return {};
}

Status KernelStore::get(int number, Binary& binary) {
  TILE_TRY(prepare({number}));
  const std::lock_guard lock(mutex_);
  binary = binaries_.at(number);
  return {};
}

}  // namespace tile
