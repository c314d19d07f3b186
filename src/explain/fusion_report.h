// Turns the record of what fusion did into remarks on the pipeline's lines.
#pragma once

#include "explain/explanation.h"
#include "fuse/record.h"
#include "sema/program.h"
#include "tile/core/bind.h"

namespace tile::explain {

/// `arguments` is null if the sizes are not known.
FusionReport report_fusion(const fuse::Record& record, const sema::Instance& pipeline, const BoundArguments* arguments);

}  // namespace tile::explain
