// Keeps compiled code on disk, under a hash of everything that it was made from.
//
// Entries are replaced atomically and end in a checksum, so processes may share a folder, and a damaged entry is only a
// miss. A folder that cannot be written makes tilec slower, and nothing else. Past `$TILE_CACHE_MIB`, the entries that
// were used longest ago are removed.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tile {

/// 32 hexadecimal digits.
std::string content_hash(std::string_view content);

std::optional<std::string> read_cached(const std::string& key);
void write_cached(const std::string& key, std::string_view value);

}  // namespace tile
