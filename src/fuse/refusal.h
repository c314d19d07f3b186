// Why a producer and a consumer stay apart.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fuse/record.h"

namespace tile::fuse {

enum class Reason : uint8_t {
#define TILE_REASON(id, word, why, fix) id,
#include "fuse/reasons.def"
};

/// Thrown by an attempt to fuse.
struct Refusal {
  Reason reason = Reason::Tiles;
  SourceRange range;
  int slot = -1;  ///< The memory that stands in the way, if that is not what the two calls pass on.
};

struct Parties {
  std::string_view producer;
  std::string_view consumer;
  std::string_view tensor;
  std::string_view memory;  ///< For `Refusal::slot`.
};

/// Leaves the numbers of the calls to the caller.
Declined explain(const Refusal& refusal, const Parties& parties);

}  // namespace tile::fuse
