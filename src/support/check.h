// Reports a bug in tilec itself. A user's mistake is a diagnostic, and never comes here.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace tile {

/// The command line turns this into exit status 70.
class InternalError : public std::logic_error {
 public:
  InternalError(const char* file, int line, const std::string& message)
      : std::logic_error(message + " (" + file + ":" + std::to_string(line) + ")") {}
};

}  // namespace tile

#define TILE_BUG(...) throw ::tile::InternalError(__FILE__, __LINE__, ::fmt::format(__VA_ARGS__))

#define TILE_CHECK(condition, ...)           \
  do {                                       \
    if (!(condition)) TILE_BUG(__VA_ARGS__); \
  } while (false)
