// A file that cmake/Embed.cmake put into the binary.
#pragma once

#include <string_view>

namespace tile {

struct EmbeddedFile {
  std::string_view path;  ///< Relative to the folder that it was embedded from.
  std::string_view text;  ///< Followed by a NUL, so `text.data()` is a C string.
};

}  // namespace tile
