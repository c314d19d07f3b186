// Answers an editor's messages, by the Language Server Protocol.
#pragma once

#include "lsp/channel.h"
#include "lsp/document.h"

namespace tile::lsp {

/// Returns at `exit`, or at the end of the input. Says whether `shutdown` came first.
bool serve(Channel& channel, const Settings& settings);

}  // namespace tile::lsp
