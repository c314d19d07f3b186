// Lowers reductions and scans.
#pragma once

#include "lower/lowering.h"

namespace tile::lower {

/// Combines within each thread, then within each warp by shuffles, then between warps in one exchange.
void lower_reduce(Lowering& lowering, ir::OpId reduce);

/// Doubles the run that each lane has seen, one index bit at a time from the lowest, so the order of operands is kept.
void lower_scan(Lowering& lowering, ir::OpId scan);

}  // namespace tile::lower
