#include "fuse/refusal.h"

#include <fmt/core.h>

namespace tile::fuse {

Declined explain(const Refusal& refusal, const Parties& parties) {
  struct Row {
    std::string_view word;
    std::string_view why;
    std::string_view fix;
  };
  static constexpr Row rows[] = {
#define TILE_REASON(id, word, why, fix) {word, why, fix},
#include "fuse/reasons.def"
  };
  const Row& row = rows[static_cast<int>(refusal.reason)];
  const auto spell = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), parties.producer, parties.consumer, parties.tensor, parties.memory);
  };
  return {0, 0, std::string(parties.tensor), row.word, refusal.range, spell(row.why), spell(row.fix)};
}

}  // namespace tile::fuse
