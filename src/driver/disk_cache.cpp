// Keeps compiled code on disk, under a hash of everything that it was made from.
#include "driver/disk_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <vector>

#include "tile/core/concat.h"
#include "tile/core/files.h"

namespace tile {
namespace {

constexpr std::string_view format_folder = "/code-v1/";  // A new format gets a new folder.
constexpr size_t hash_digits = 32;
constexpr uint64_t block_bytes = 4096;  // The least that a file takes on most disks.

uint64_t cache_limit() {
  const char* text = std::getenv("TILE_CACHE_MIB");
  const double mebibytes = text == nullptr ? 0 : std::strtod(text, nullptr);
  return static_cast<uint64_t>((mebibytes > 0 ? std::min(mebibytes, 1e12) : 1024) * 0x1p20);
}

/// If the entries take more than `limit` bytes, removes those that were used longest ago, down to three quarters of it.
void trim_cache(const std::string& folder, uint64_t limit) {
  struct CacheFile {
    std::pair<int64_t, int64_t> used;
    uint64_t bytes;
    std::string path;
  };
  std::vector<CacheFile> files;
  uint64_t total = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator each(folder, error), end; !error && each != end; each.increment(error)) {
    struct stat about = {};
    if (::lstat(each->path().c_str(), &about) != 0 || !S_ISREG(about.st_mode)) continue;
    files.push_back({{about.st_mtim.tv_sec, about.st_mtim.tv_nsec},
                     std::max(block_bytes, static_cast<uint64_t>(about.st_size)),
                     each->path()});
    total += files.back().bytes;
  }
  if (total <= limit) return;
  std::sort(files.begin(), files.end(), [](const CacheFile& a, const CacheFile& b) { return a.used < b.used; });
  for (auto file = files.begin(); total > limit / 4 * 3; ++file) {
    std::filesystem::remove(file->path, error);
    total -= file->bytes;
  }
}

/// Reading the folder is slow, so a process does it before its first entry, and then as it writes enough to matter.
bool is_time_to_trim(uint64_t bytes, uint64_t limit) {
  static std::mutex mutex;
  static std::optional<uint64_t> written;
  const std::lock_guard lock(mutex);
  const bool is_time = !written || *written > limit / 8;
  written = (is_time ? 0 : *written) + std::max(block_bytes, bytes);
  return is_time;
}

}  // namespace

std::string content_hash(std::string_view content) {
  using Wide = unsigned __int128;
  constexpr Wide fnv_prime = (Wide{1} << 88) + 0x13b;
  Wide hash = (Wide{0x6c62272e07bb0142} << 64) + 0x62b821756295c58d;  // FNV-1a, 128 bits.
  for (const char c : content) hash = (hash ^ static_cast<unsigned char>(c)) * fnv_prime;
  return fmt::format("{:016x}{:016x}", static_cast<uint64_t>(hash >> 64), static_cast<uint64_t>(hash));
}

std::optional<std::string> read_cached(const std::string& key) {
  const std::string folder = cache_folder();
  const std::string path = concat(folder, format_folder, key);
  std::string entry;
  if (folder.empty() || !read_file(path, entry).ok() || entry.size() < hash_digits) return std::nullopt;
  const std::string checksum = entry.substr(entry.size() - hash_digits);
  entry.resize(entry.size() - hash_digits);
  if (checksum != content_hash(key + entry)) return std::nullopt;
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Marks it as used, since many disks record no time of access.
  return entry;
}

void write_cached(const std::string& key, std::string_view value) {
  const std::string folder = cache_folder();
  if (folder.empty()) return;
  const std::string entry = concat(value, content_hash(concat(key, value)));
  if (const uint64_t limit = cache_limit(); is_time_to_trim(entry.size(), limit))
    trim_cache(concat(folder, format_folder), limit);
  static_cast<void>(replace_files({{concat(folder, format_folder, key), entry}}, Durability::Unsynced));
}

}  // namespace tile
