// Prints source with remarks under its lines.
#pragma once

#include <string>

#include "support/remarks.h"

namespace tile::explain {

/// Lists each declaration that a remark is about, of which a fused kernel has several; or else the one that holds
/// `subject`.
std::string listing(const Sources& sources, SourceRange subject, const Remarks& remarks);

/// "k.tile:12".
std::string place_text(const Sources& sources, SourceRange range);

}  // namespace tile::explain
