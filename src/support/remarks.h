// Records what the compiler decided or declined, by source line and in the user's terms.
#pragma once

#include <string>
#include <vector>

#include "support/source.h"

namespace tile {

struct Remark {
  enum class Kind : uint8_t { Decided, Declined };
  Kind kind = Kind::Decided;
  SourceRange range;
  std::string text;
};

using Remarks = std::vector<Remark>;

}  // namespace tile
