// Makes a kernel's blocks thinner along one axis whose lanes never meet, such as the rows of a product.
#pragma once

#include <optional>

#include "ir/ir.h"

namespace tile::passes {

/// Shares each program's lanes along `axis` of `block` among several programs, which a new last grid axis counts. Each
/// takes `lanes` of them, which divides the extent. Gives nothing if that could change a result. Needs: presence.
///   %m = tile %start, %M : i64[128]   =>   %m = tile (%start + 4 * program_id), %M : i64[4]
std::optional<ir::Kernel> deal_lanes(ir::Kernel kernel, ir::ValueId block, int axis, int64_t lanes);

/// Gives an axis of `block`, and every axis that ops tie to it, another extent. The caller knows that to be harmless.
void resize_axis(ir::Kernel& kernel, ir::ValueId block, int axis, int64_t lanes);

struct FewRows {
  ir::Kernel kernel;
  Expr guard;  ///< That the lanes which were dropped are absent.
};

/// For a product whose rows are a tile of the grid, the same kernel with only the first `rows` of them.
std::optional<FewRows> keep_few_rows(const ir::Kernel& kernel, int64_t rows);

}  // namespace tile::passes
