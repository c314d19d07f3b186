// Fuses two stages: picks which is the host, and splices the other into each of its candidates.
#pragma once

#include "fuse/splice.h"
#include "fuse/stage.h"

namespace tile::fuse {

struct Merged {
  Stage stage;  ///< Without the record of this fusion, or of what it declines.
  Splice how;
};

/// Computing a producer in a product's loads comes late, so that what is tuned against it has every other fusion.
enum class Round : uint8_t { Early, Late };

/// Throws the `Refusal` of the way that came closest.
Merged merge(const Space& space, const Stage& producer, const Stage& consumer, const Surroundings& around, Round round);

}  // namespace tile::fuse
