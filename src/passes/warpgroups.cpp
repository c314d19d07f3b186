#include "passes/warpgroups.h"

#include <fmt/core.h>

#include <algorithm>

namespace tile::passes {
namespace {

using layout::warpgroup_rows;
using layout::warpgroup_warps;

constexpr int group_step_bits = 256;  // What one instruction takes of the summed axis.

bool groups_can_multiply(DType dtype, ir::Precision precision) {
  if (dtype == DType::F32) return precision == ir::Precision::Tf32;
  const bool is_narrow = bit_width(dtype) == 8 || is_half(dtype);
  return is_narrow && dtype != DType::Bool && precision != ir::Precision::F16;
}

/// How many warpgroups can share a result's rows and batch.
int64_t row_groups(const ir::Shape& result) { return ir::lane_count(result) / result.back() / warpgroup_rows; }

/// More would leave a warpgroup fewer than 64 columns, and so only part of a box.
int64_t most_group_warps(const ir::Shape& result) {
  return warpgroup_warps * row_groups(result) * std::max<int64_t>(result.back() / 64, 1);
}

}  // namespace

std::optional<layout::ProductShape> group_product(const ir::Kernel& kernel, const ir::Op& dot, PassContext& context) {
  const ir::Type& left = kernel.type(dot.operands[0]);
  const ir::Shape& result = kernel.shape(dot.result());
  if (!context.target.has_warpgroups() || !groups_can_multiply(left.dtype, dot.attrs.precision)) return std::nullopt;
  const layout::ProductShape product{.m = 16,
                                     .n = 8,
                                     .k = group_step_bits / bit_width(left.dtype),
                                     .element_bits = bit_width(left.dtype),
                                     .by_warpgroups = true};
  if (result[result.size() - 2] < warpgroup_rows || result.back() < product.n || left.shape.back() < product.k) {
    context.declined(dot,
                     fmt::format("wgmma needs blocks of at least {} x {} and {} x {}", warpgroup_rows, product.k,
                                 product.k, product.n),
                     "use larger blocks, unless the tensors are that small");
    return std::nullopt;
  }
  if (const int warps = context.knobs.warps;
      warps != 0 && (warps < warpgroup_warps || warps > most_group_warps(result))) {
    context.declined(dot, fmt::format("wgmma cannot share this block among {} warps", warps),
                     fmt::format("give it from {} to {} warps", warpgroup_warps, most_group_warps(result)));
    return std::nullopt;
  }
  context.decided(dot, fmt::format("`dot` uses wgmma.m{}k{}", warpgroup_rows, product.k));
  return product;
}

int fit_warpgroups(const ir::Kernel& kernel, const Schedule& schedule, int wanted) {
  int64_t least = 1;
  int64_t most = std::max(wanted, 2 * warpgroup_warps);
  kernel.walk(kernel.body, [&](ir::OpId id, const ir::Op& op) {
    if (!schedule.products[id].by_warpgroups) return;
    // With two, one can use the tensor cores while the other waits or does arithmetic.
    least = std::max(least, warpgroup_warps * std::min<int64_t>(row_groups(kernel.shape(op.result())), 2));
    most = std::min(most, most_group_warps(kernel.shape(op.result())));
  });
  return static_cast<int>(std::min(std::max<int64_t>(wanted, least), most));
}

bool has_group_products(const ir::Kernel& kernel, const Schedule& schedule) {
  bool any = false;
  kernel.walk(kernel.body, [&](ir::OpId id, const ir::Op&) { any = any || schedule.products[id].by_warpgroups; });
  return any;
}

}  // namespace tile::passes
