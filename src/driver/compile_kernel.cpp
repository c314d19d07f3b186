#include "driver/compile_kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "emit/cuda_printer.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "lower/lower.h"
#include "passes/alignment.h"
#include "passes/assign_layouts.h"
#include "passes/assign_roles.h"
#include "passes/assume.h"
#include "passes/defer_store.h"
#include "passes/expand.h"
#include "passes/induction.h"
#include "passes/infer_masks.h"
#include "passes/insert_conversions.h"
#include "passes/load_early.h"
#include "passes/nesting.h"
#include "passes/overlap_products.h"
#include "passes/pad.h"
#include "passes/pipeline_loops.h"
#include "passes/plan.h"
#include "passes/queue_loads.h"
#include "passes/shape_products.h"
#include "passes/simplify.h"
#include "passes/survey.h"
#include "passes/tame_loops.h"
#include "passes/unpack_in_place.h"
#include "support/check.h"

namespace tile {
namespace {

using passes::PassContext;

struct Pass {
  std::string_view name;
  void (*run)(ir::Kernel&, PassContext&);
};

constexpr Pass early_passes[] = {
    {"expand", passes::expand},
    {"pad", passes::pad},
    {"infer-masks", passes::infer_masks},  // After padding, whose lanes it masks too.
    {"hoist", passes::simplify},
    {"tame-loops", passes::tame_loops},  // Before closed forms, which take a counter's distance from its start.
    {"close-induction", passes::close_induction_variables},  // After hoisting: an increment must be outside its loop.
    {"unit-strides", passes::assume_unit_strides},
    {"simplify", passes::simplify},
    {"shape-products", passes::shape_products},  // After masks: a masked product cannot accumulate.
    {"load-early", passes::load_early},
    {"plan", passes::plan},
    {"alignment", passes::find_alignment},
    {"unpack", passes::unpack_in_place},
    {"assign-layouts", passes::assign_layouts},
    {"queue-loads", passes::queue_loads},
    {"convert", passes::insert_conversions},
    {"survey", passes::survey},  // Before pipelining, which repeats a loop's accesses outside it.
};

/// Apart, because they run again with fewer stages if the kernel does not fit.
constexpr Pass staging_passes[] = {
    {"roles", passes::assign_roles},
    {"pipeline", passes::pipeline_loops},  // After roles: it takes the operands that are no boxes.
    {"overlap", passes::overlap_products},
    {"defer-store", passes::defer_store},
};

void run(const Pass& pass, ir::Kernel& kernel, PassContext& context, const KernelOptions& options) {
  pass.run(kernel, context);
  if (options.dump_after == pass.name) {
    options.dump(ir::print(kernel, [&](ir::ValueId value) {
      const layout::Layout& held = context.schedule.layouts.get(value);
      return held ? describe(held, kernel.shape(value)) : "";
    }));
  }
  if (const std::optional<std::string> flaw = ir::verify(kernel)) TILE_BUG("{} left invalid IR: {}", pass.name, *flaw);
}

/// Takes the stages that were asked for, or else the most that fit, up to what hides memory's latency. With
/// none, no operand has a ring, and each takes shared memory only while it is multiplied.
lower::ThreadKernel pipeline_and_lower(const ir::Kernel& kernel, PassContext& context, const Sources& sources,
                                       const KernelOptions& options) {
  const int asked = context.knobs.stages;
  for (int stages = asked != 0 ? asked : passes::default_stages(kernel, context);; --stages) {
    ir::Kernel pipelined = kernel;
    PassContext attempt = context;
    attempt.knobs.stages = stages;
    for (const Pass& pass : staging_passes) run(pass, pipelined, attempt, options);
    lower::ThreadKernel lowered = lower::lower(pipelined, attempt, sources);
    if (lowered.shared_bytes <= context.target.shared_bytes) {
      context = std::move(attempt);
      return lowered;
    }
    if ((asked != 0 && !options.may_cut_stages) || attempt.knobs.stages == 0) {
      throw lower::Misfit{kernel.range,
                          fmt::format("it needs {} bytes of shared memory, and {} allows {}", lowered.shared_bytes,
                                      context.target.name(), context.target.shared_bytes)};
    }
  }
}

/// Unless it is told that one thread block will do, ptxas trades registers for occupancy. It may spill for that, or
/// start each of a trip's loads only when it is needed, if no mask's branch is in the way. A product wants all the
/// registers, and so do the 64-bit indices around a general variant's reduction.
bool wants_registers(const ir::Kernel& kernel, const PassContext& context) {
  bool wants = passes::has_op(kernel, ir::OpKind::Dot) ||
               (!context.assumptions.narrow && passes::has_op(kernel, ir::OpKind::Reduce));
  const passes::Nesting nesting(kernel);
  kernel.walk(kernel.body, [&](ir::OpId id, const ir::Op& op) {
    if (op.kind != ir::OpKind::Load || !nesting.innermost_loop(id)) return;
    const bool has_several_vectors = context.schedule.frames[id].register_count() > context.schedule.accesses[id].width;
    wants = wants || (has_several_vectors && passes::conjuncts(kernel, op.mask()).empty());
  });
  return wants;
}

CompiledKernel as_compiled(const lower::ThreadKernel& lowered, const ir::Kernel& kernel, PassContext context) {
  CompiledKernel result{
      .body = emit::print_statements(lowered.body), .knobs = context.knobs, .remarks = std::move(context.remarks)};
  result.call = {std::move(context.guards), kernel.grid, lowered.threads, static_cast<int>(lowered.shared_bytes), {}};
  result.call.starts_early = context.target.has_early_start();
  result.needs_sm90a = lowered.needs_sm90a;
  if (lowered.programs_per_block > 1)
    result.call.grid = {Expr::apply(ExprOp::CeilDiv, {passes::program_count(kernel), lowered.programs_per_block})};
  for (const lower::Parameter& parameter : lowered.parameters) {
    result.parameters.push_back(parameter.type + " " + parameter.name);
    result.call.args.push_back(parameter.arg);
  }
  result.blocks_per_sm = wants_registers(kernel, context) ? std::max(lowered.blocks_per_sm, 1) : 0;
  if (context.schedule.roles.is_persistent) {
    result.call.resident = result.blocks_per_sm;
    result.call.in_even_rounds = result.blocks_per_sm == 1 && context.schedule.grid.has_equal_trips;
  }
  return result;
}

}  // namespace

std::optional<CompiledKernel> compile_kernel(const ir::Kernel& kernel, const Sources& sources,
                                             const KernelOptions& options, Diagnostic& misfit) {
  PassContext context{.target = options.target, .knobs = options.knobs, .debug = options.debug};
  context.assumptions = {.transposed = options.transposed, .first_temp = options.first_temp};
  if (!options.general) passes::assume_narrow_indices(kernel, context);
  // A lone warpgroup counts on the copy engine. A general variant loads through registers, and has too few for that.
  if (options.general && options.target.has_warpgroups() && options.knobs.warps == layout::warpgroup_warps)
    context.knobs.warps = 0;
  ir::Kernel current = kernel;
  for (const Pass& pass : early_passes) run(pass, current, context, options);
  try {
    const lower::ThreadKernel lowered = pipeline_and_lower(current, context, sources, options);
    return as_compiled(lowered, current, std::move(context));
  } catch (const lower::Misfit& failure) {
    misfit = {.range = failure.range, .message = failure.reason};
    return std::nullopt;
  }
}

std::vector<std::string_view> pass_names() {
  std::vector<std::string_view> names;
  for (const Pass& pass : early_passes) names.push_back(pass.name);
  for (const Pass& pass : staging_passes) names.push_back(pass.name);
  return names;
}

std::string_view kernel_prelude() {
  return "using dev::i4, dev::i8, dev::i16, dev::i64, dev::u4, dev::u8, dev::u16, dev::u32, dev::u64;\n"
         "using dev::f8e4m3, dev::f8e5m2, dev::f16, dev::bf16;\n";
}

}  // namespace tile
