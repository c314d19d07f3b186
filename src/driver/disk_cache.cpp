// Keeps compiled code on disk, under a hash of everything that it was made from.
#include "driver/disk_cache.h"

#include <fmt/core.h>

#include "tile/core/concat.h"
#include "tile/core/files.h"

namespace tile {
namespace {

constexpr std::string_view format_folder = "/code-v1/";  // A new format gets a new folder.
constexpr size_t hash_digits = 32;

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
  std::string entry;
  if (folder.empty() || !read_file(concat(folder, format_folder, key), entry).ok() || entry.size() < hash_digits)
    return std::nullopt;
  const std::string checksum = entry.substr(entry.size() - hash_digits);
  entry.resize(entry.size() - hash_digits);
  if (checksum != content_hash(key + entry)) return std::nullopt;
  return entry;
}

void write_cached(const std::string& key, std::string_view value) {
  const std::string folder = cache_folder();
  if (folder.empty()) return;
  const std::string entry = concat(value, content_hash(concat(key, value)));
  static_cast<void>(replace_files({{concat(folder, format_folder, key), entry}}, Durability::Unsynced));
}

}  // namespace tile
