// Records what the expressions at one place in the source stand for, each time that they are checked.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/source.h"

namespace tile::sema {

class Emitter;
struct Value;

/// A program that has one is not safe from many threads, and its IR is only for looking at.
struct Probe {
  /// For each block, the IR gets a `print` of where it is present. Its text is this, and the sighting's number.
  static constexpr std::string_view label = "probe\n";

  struct Sighting {
    SourceRange range;
    std::string type;  ///< "f32[128, N]", or "i64 = 64" for a constant. Empty for a tensor, a function and the like.
  };

  FileId file;
  uint32_t offset = 0;
  std::vector<Sighting> sightings;  ///< Each is no wider than the one before it.

  bool wants(SourceRange range) const;
  void record(Emitter& e, SourceRange range, const Value& value, bool may_print);
};

}  // namespace tile::sema
