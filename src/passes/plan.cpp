#include "passes/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "passes/warpgroups.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;
using layout::ProductShape;

constexpr int max_warps = 32;
constexpr int64_t most_sums_a_thread = 160;  // With more, ptxas spills.

struct Instruction {
  DType dtype;
  int first_sm;
  ProductShape shape;
};

/// The larger of a type's instructions comes first.
constexpr Instruction instructions[] = {
    {DType::F16, 80, {16, 8, 16, 16}},   {DType::F16, 75, {16, 8, 8, 16}},    {DType::BF16, 80, {16, 8, 16, 16}},
    {DType::F32, 80, {16, 8, 8, 32}},    {DType::I8, 80, {16, 8, 32, 8}},     {DType::I8, 75, {8, 8, 16, 8}},
    {DType::U8, 80, {16, 8, 32, 8}},     {DType::U8, 75, {8, 8, 16, 8}},      {DType::I4, 80, {16, 8, 64, 4}},
    {DType::I4, 75, {8, 8, 32, 4}},      {DType::U4, 80, {16, 8, 64, 4}},     {DType::U4, 75, {8, 8, 32, 4}},
    {DType::F8E4M3, 89, {16, 8, 32, 8}}, {DType::F8E5M2, 89, {16, 8, 32, 8}},
};

/// It is a cliff where the product is large, and a small change to the source would put it on tensor cores.
void decline_tensor_cores(const ir::Kernel& kernel, const Op& dot, const std::string& reason, bool is_too_small,
                          PassContext& context) {
  const DType dtype = kernel.dtype(dot.operands[0]);
  const bool has_tf32 = context.target.sm >= 80;
  Remark& remark = context.declined(dot, "`dot` runs on plain multiply-adds: " + reason);
  remark.topic = "tensor-cores";
  remark.fix = is_too_small ? "use larger blocks: lanes past a tensor's edge are absent, and cost no memory traffic"
               : dtype == DType::F32 && has_tf32
                   ? "pass `precision = tf32`, or multiply `f16` or `bf16`; `@precise` says that `f32` is meant"
               : dtype == DType::F32
                   ? "multiply `f16`, which still adds up in `f32`; `@precise` says that `f32` is meant"
               : is_float(dtype) ? "multiply `f16`, if its range and precision are enough"
                                 : "multiply 8-bit integers, if the values fit";
  const int64_t products = ir::lane_count(kernel.shape(dot.result())) * kernel.shape(dot.operands[0]).back();
  if (products >= 16 * 16 * 16 && (is_too_small || (dtype == DType::F32 && !kernel.precise)))
    remark.kind = Remark::Kind::Cliff;
}

ProductShape choose_instruction(const ir::Kernel& kernel, const Op& dot, PassContext& context) {
  const ir::Type& left = kernel.type(dot.operands[0]);
  const int64_t m = left.shape[left.rank() - 2];
  const int64_t k = left.shape.back();
  const int64_t n = kernel.shape(dot.result()).back();
  std::string reason = fmt::format("{} has no tensor cores for {}", context.target.name(), name_of(left.dtype));
  bool is_too_small = false;
  for (const Instruction& instruction : instructions) {
    const ProductShape& shape = instruction.shape;
    if (instruction.dtype != left.dtype || instruction.first_sm > context.target.sm) continue;
    if (left.dtype == DType::F32 && dot.attrs.precision != ir::Precision::Tf32) {
      reason = "f32 uses tensor cores only with `precision = tf32`";
    } else if (m < shape.m || n < shape.n || k < shape.k) {
      is_too_small = true;
      reason =
          fmt::format("tensor cores need blocks of at least {} x {} and {} x {}", shape.m, shape.k, shape.k, shape.n);
    } else {
      context.decided(dot, fmt::format("`dot` uses mma.m{}n{}k{}", shape.m, shape.n, shape.k));
      return shape;
    }
  }
  decline_tensor_cores(kernel, dot, reason, is_too_small, context);
  return {0, 0, static_cast<int>(std::min<int64_t>(k, 4)), bit_width(left.dtype)};
}

/// Whether some product's result, lane for lane, becomes another's left operand.
bool chains_products(const ir::Kernel& kernel) {
  IdMap<ValueId, bool> from_product;
  bool chains = false;
  kernel.walk(kernel.body, [&](OpId, const Op& op) {
    const bool any =
        std::any_of(op.operands.begin(), op.operands.end(), [&](ValueId v) { return from_product.get(v); });
    if (op.kind == OpKind::Dot) chains = chains || from_product[op.operands[0]];
    if (op.kind == OpKind::Assign) from_product[op.operands[0]] = any;
    const bool keeps_lanes = op.op_class() == ir::OpClass::Elementwise || op.op_class() == ir::OpClass::Cell;
    for (const ValueId result : op.results) from_product[result] = op.kind == OpKind::Dot || (keeps_lanes && any);
  });
  return chains;
}

int choose_warps(const ir::Kernel& kernel, const Schedule& schedule, const Target& target) {
  int64_t largest = 1;
  int64_t product_warps = 0;
  int64_t accumulators = 0;
  bool combines = false;
  int64_t loaded = 0;
  int64_t loaded_rows = 0;
  kernel.walk(kernel.body, [&](OpId id, const Op& op) {
    for (const ValueId value : op.operands) largest = std::max(largest, ir::lane_count(kernel.shape(value)));
    combines = combines || op.kind == OpKind::Reduce || op.kind == OpKind::Scan;
    if (op.kind == OpKind::Load) {
      loaded += ir::lane_count(kernel.shape(op.result()));
      if (op.indices().size() > 1) loaded_rows += ir::lane_count(kernel.shape(op.result()));
    }
    if (op.kind != OpKind::Dot) return;
    const ir::Shape& shape = kernel.shape(op.result());
    const int64_t lanes = ir::lane_count(shape);
    const bool on_tensor_cores = schedule.products[id].uses_tensor_cores();
    // A warp holds up to 64 x 64 sums on tensor cores, and half that without. Chained products give each warp 16 rows.
    if (op.operands.size() == 2 || !is_result_of(kernel, op.operands[2], OpKind::Dot)) {
      accumulators += on_tensor_cores ? lanes : 2 * lanes;
    }
    const int64_t spread = schedule.chains_products && on_tensor_cores ? std::min<int64_t>(lanes / shape.back() / 16, 8)
                                                                       : std::min<int64_t>(lanes / 128, 4);
    product_warps = std::max({product_warps, spread, int64_t{1}});
  });
  // Otherwise a thread takes 8 lanes of a small block, and 32 of a large one. Each warp repeats a reduction's
  // exchanges, so there it takes 32 of a small one too.
  int64_t warps = std::max(std::min<int64_t>(largest / 256, combines ? 1 : 4), largest / 1024);
  // Two rows and their weights would take so many registers that too few programs fit.
  if (combines && warps == 4 && loaded >= 3 * largest && loaded_rows >= 2 * largest) warps = 8;
  // With 32 rows, each fragment that a warp reads serves twice. Only asynchronous copies leave the registers for that.
  if (schedule.chains_products && product_warps == 8 && accumulators <= most_sums_a_thread * 4 * layout::warp_size &&
      target.has_async_copy() && !target.has_warpgroups())
    return static_cast<int>(std::max<int64_t>(4, largest / 4096));
  if (product_warps > 0) {
    warps = std::max({product_warps, std::min<int64_t>((accumulators + 4095) / 4096, 8), largest / 4096});
  }
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(warps, 1, max_warps))));
}

GridOrder choose_grid_order(const ir::Kernel& kernel) {
  GridOrder order;
  IdMap<ValueId, unsigned> axes;       // The grid axes that each value depends on.
  IdMap<ValueId, bool> from_variable;  // A variable may depend on any.
  const auto last = [](unsigned set) { return static_cast<int>(std::bit_width(set)) - 1; };
  kernel.walk(kernel.body, [&](OpId, const Op& op) {
    unsigned all = op.kind == OpKind::ProgramId ? 1U << op.attrs.axis : 0;
    bool reads_variable = op.kind == OpKind::Read;
    for (const ValueId operand : op.operands) {
      all |= axes[operand];
      reads_variable = reads_variable || from_variable.get(operand);
    }
    for (const ValueId result : op.results) {
      axes[result] = all;
      from_variable[result] = reads_variable;
    }
    if (op.kind == OpKind::For && (all != 0 || reads_variable)) order.has_equal_trips = false;
    if (op.kind == OpKind::For && all != 0 && (axes[op.operands[0]] == 0 || axes[op.operands[1]] == 0)) {
      order.uneven_axis = last(all);
      order.is_reversed = axes[op.operands[0]] == 0;
    }
    if (op.kind != OpKind::Dot) return;
    const unsigned left = axes[op.operands[0]];
    const unsigned right = axes[op.operands[1]];
    if ((left & ~right) != 0 && (right & ~left) != 0) {
      order.row_axis = last(left & ~right);
      order.column_axis = last(right & ~left);
    }
  });
  return order;
}

/// Hopper's L2 holds the operands of several rows of programs that differ in length, so the longest of all those can
/// start first.
void suit_large_cache(GridOrder& order) {
  if (order.row_axis >= 0 || order.uneven_axis <= 0) return;
  order.row_axis = order.uneven_axis - 1;
  order.column_axis = order.uneven_axis;
}

}  // namespace

void plan(ir::Kernel& kernel, PassContext& context) {
  Schedule& schedule = context.schedule;
  kernel.walk(kernel.body, [&](OpId id, const Op& op) {
    if (op.kind != OpKind::Dot) return;
    const std::optional<ProductShape> by_groups = group_product(kernel, op, context);
    schedule.products[id] = by_groups ? *by_groups : choose_instruction(kernel, op, context);
  });
  schedule.chains_products = chains_products(kernel);
  schedule.grid = choose_grid_order(kernel);
  if (has_group_products(kernel, schedule)) suit_large_cache(schedule.grid);
  if (context.knobs.warps == 0)
    context.knobs.warps = fit_warpgroups(kernel, schedule, choose_warps(kernel, schedule, context.target));
}

}  // namespace tile::passes
