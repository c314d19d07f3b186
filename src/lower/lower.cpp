#include "lower/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lower/allocate_shared.h"
#include "lower/arithmetic.h"
#include "lower/global_memory.h"
#include "lower/grid.h"
#include "lower/group_products.h"
#include "lower/mask.h"
#include "lower/outbox.h"
#include "lower/pack_programs.h"
#include "lower/patches.h"
#include "lower/place_barriers.h"
#include "lower/products.h"
#include "lower/reductions.h"
#include "lower/roles.h"
#include "lower/shared_memory.h"
#include "lower/steady_trips.h"
#include "lower/tidy.h"
#include "passes/warpgroups.h"

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;
using Kind = Statement::Kind;

class StatementLowerer {
 public:
  StatementLowerer(Lowering& lowering, const Sources& sources)
      : lowering_(lowering), kernel_(lowering.kernel), out_(lowering.out), sources_(sources) {
    lowering.lower_region = [this](const ir::Region& region) { lower_combiner(region); };
  }

  void lower_region(const ir::Region& region) {
    for (const OpId id : region.ops) {
      const Op& op = kernel_[id];
      const bool has_code = op.results.size() != 1 || !lowering_.storage.inlined[op.result()];
      if (!has_code || lowering_.schedule.accesses[id].is_async || !is_wanted_(id)) continue;
      if (combiner_depth_ == 0) quote(op.location.statement);
      lower_op(id);
    }
  }

  /// Lowers one role's part of a program. What follows the program still runs after a `return`.
  void lower_role(const OpFilter& is_wanted) {
    is_wanted_ = is_wanted;
    quoted_line_ = 0;
    end_of_program_ = out_.names().fresh_outermost("end_of_program");
    Statements body = out_.nested([&] { lower_region(kernel_.body); });
    bool returns = false;
    kernel_.walk(kernel_.body,
                 [&](OpId id, const Op& op) { returns = returns || (op.kind == OpKind::Return && is_wanted(id)); });
    if (returns)
      body = {{.kind = Kind::Block, .body = std::move(body)}, {.kind = Kind::Label, .text = end_of_program_}};
    for (Statement& statement : body) out_.append(std::move(statement));
  }

 private:
  /// An op that `break` or `continue` can name, and the labels that a jump from deeper inside goes to.
  struct Target {
    const Op* op = nullptr;
    std::string after;
    std::string next_trip;
  };

  /// A combining region runs in each thread on values of its own, so nothing in it can involve the others.
  void lower_combiner(const ir::Region& region) {
    kernel_.walk(region, [&](OpId id, const Op& op) {
      const auto is_block = [&](ValueId value) { return !kernel_.type(value).is_scalar(); };
      if (lowering_.schedule.frames[id] && std::any_of(op.operands.begin(), op.operands.end(), is_block)) {
        throw Misfit{op.location.range, "a combining function must work lane by lane, not on blocks"};
      }
    });
    ++combiner_depth_;
    lower_region(region);
    --combiner_depth_;
  }

  void quote(SourceRange statement) {
    if (!statement.file) return;
    const int line = sources_.position(statement).line;
    if (line == std::exchange(quoted_line_, line)) return;
    std::string_view text = sources_.line_text(statement);
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    out_.comment(fmt::format("{}: {}", line, text.substr(0, 400)));
  }

  void lower_op(OpId id) {
    const Op& op = kernel_[id];
    switch (op.kind) {
      case OpKind::Load: return lower_load(lowering_, id);
      case OpKind::Store:
        return lowering_.schedule.accesses[id].by_outbox ? lower_outbox_store(lowering_, id)
                                                         : lower_store(lowering_, id);
      case OpKind::Atomic: return lower_atomic(lowering_, id);
      case OpKind::Dot: return lower_dot(lowering_, id);
      case OpKind::Reduce: return lower_reduce(lowering_, id);
      case OpKind::Scan: return lower_scan(lowering_, id);
      case OpKind::Take: return lower_take(lowering_, id);
      case OpKind::Histogram: return lower_histogram(lowering_, id);
      case OpKind::Var: return variable_of(op);
      case OpKind::Assign:
        return lowering_.copy_into(lowering_.registers.get(op.operands[0]), op.operands[1],
                                   kernel_.shape(op.operands[0]));
      case OpKind::Ptx: return instruction(id);
      case OpKind::Print: return print(id);
      case OpKind::Assert: return assertion(id);
      case OpKind::If:
        return out_.branch(
            lowering_.scalar(op.operands[0]), [&] { lower_region(op.regions[0]); },
            [&] { lower_region(op.regions[1]); });
      case OpKind::For:
        pin_running_sums(lowering_, op, is_wanted_);
        return has_late_ops(op)                  ? staggered_loop(op)
               : has_steady_trips(lowering_, id) ? steady_loop(id)
                                                 : enclosure(op);
      case OpKind::Loop:
      case OpKind::Scope: return enclosure(op);
      case OpKind::Break:
      case OpKind::Continue: return jump(op);
      case OpKind::Return:
        return out_.append({.kind = end_of_program_.empty() ? Kind::Return : Kind::Goto, .text = end_of_program_});
      case OpKind::Finish: return finish_products(lowering_, is_first_trip_ ? 0 : op.attrs.param);
      case OpKind::Yield: return;
      default: break;
    }
    if (op.op_class() == ir::OpClass::Staging) return lower_staging(lowering_, id);
    if (!lowering_.storage.patches[op.result()]) return compute(id);
    lower_patch(lowering_, id);
  }

  void compute(OpId id) {
    const ValueId value = kernel_[id].result();
    const std::string name = lowering_.name_of(value, "t");
    if (kernel_.type(value).is_scalar()) {
      const Code code = as(lowering_.evaluate(value, {}), held_type(kernel_, lowering_.facts, value));
      lowering_.registers[value] = {out_.constant(name, code), {}, true};
      return;
    }
    const Registers block = Registers::declare(out_, name, kernel_.dtype(value), lowering_.schedule.layouts[value]);
    lowering_.compute_into(block, value);
    lowering_.registers[value] = block;
  }

  void variable_of(const Op& op) {
    const ValueId cell = op.result();
    const ir::Type& type = kernel_.type(cell);
    const std::string name = lowering_.name_of(cell, "cell");
    if (type.is_scalar()) {
      lowering_.registers[cell] = {out_.var(name, as(lowering_.scalar(op.operands[0]), type.dtype)), {}, true};
      return;
    }
    const Registers block = Registers::declare(out_, name, type.dtype, lowering_.schedule.layouts[cell]);
    lowering_.copy_into(block, op.operands[0], type.shape);
    lowering_.registers[cell] = block;
  }

  void instruction(OpId id) {
    const Op& op = kernel_[id];
    const ir::Type& type = kernel_.type(op.result());
    const auto one_lane = [&](const Point& point) {
      std::vector<Code> operands;
      for (const ValueId operand : op.operands)
        operands.push_back(as(lowering_.lane(operand, type.shape, point), kernel_.dtype(operand)));
      Code result = out_.var(lowering_.name_of(op.result(), "result"), operands[0]);
      const Code arguments(Code::Kind::Call, type.dtype, "", {operands.begin() + 1, operands.end()});
      out_.append({.kind = Kind::Assembly, .text = op.attrs.text, .target = result, .value = arguments});
      return result;
    };
    if (type.is_scalar()) {
      lowering_.registers[op.result()] = {one_lane({}), {}, true};
      return;
    }
    const Registers block =
        Registers::declare(out_, lowering_.name_of(op.result(), "t"), type.dtype, lowering_.schedule.frames[id]);
    lowering_.for_each_register(block.layout, [&](const Point& point) { block.set(out_, point, one_lane(point)); });
    lowering_.registers[op.result()] = block;
  }

  void print(OpId id) {
    const Op& op = kernel_[id];
    const Layout& frame = lowering_.schedule.frames[id];
    const Code label = string_literal(op.attrs.text);
    Code program = integer(0, DType::I64);
    for (int axis = 0; axis < std::ssize(lowering_.program_ids); ++axis) {
      program = program * lowering_.interface.programs(axis) + lowering_.program_ids[axis];
    }
    if (op.operands.empty()) {
      return out_.branch(lowering_.is_owner(frame), [&] {
        out_.call(primitive("print_text", DType::Bool, {label, program}));
      });
    }
    const ir::Type& type = kernel_.type(op.operands[0]);
    const Mask mask(lowering_, op.operands[1], type.shape);
    lowering_.for_each_register(frame, [&](const Point& point) {
      Code lane = integer(type.is_scalar() ? -1 : 0);
      for (int axis = 0; axis < type.rank(); ++axis)
        lane = lane * integer(op.attrs.axes[axis]) + point.number(layout::axis_steps(type.shape, axis));
      out_.branch(both(lowering_.is_owner(frame), mask.at(point)), [&] {
        out_.call(primitive("print_lane", DType::Bool,
                            {label, program, lane, as(lowering_.lane(op.operands[0], point), type.dtype)}));
      });
    });
  }

  void assertion(OpId id) {
    const Op& op = kernel_[id];
    const Code message = string_literal(
        fmt::format("line {}: assertion failed: {}", sources_.position(op.location.range).line, op.attrs.text));
    lowering_.for_each_register(lowering_.schedule.frames[id], [&](const Point& point) {
      out_.branch(unary("!", lowering_.lane(op.operands[0], point)),
                  [&] { out_.call(primitive("fail", DType::Bool, {message})); });
    });
  }

  void begin_counting(const Op& op, Statement& loop) {
    const ValueId counter = op.regions[0].params[0];
    const passes::Interval first = lowering_.facts.range(op.operands[0]);
    const passes::Interval values = lowering_.facts.range(counter);
    const passes::Interval step = lowering_.facts.range(op.operands[2]);
    // The counter also takes the first value past the end.
    const passes::Interval reach = {std::min(first.lo, values.lo + std::min<passes::Wide>(step.lo, 0)),
                                    std::max(first.hi, values.hi + std::max<passes::Wide>(step.hi, 0))};
    const DType dtype = reach.within(passes::range_of(DType::I32)) ? DType::I32 : DType::I64;
    loop.first = lowering_.scalar(op.operands[0]);
    loop.step = lowering_.scalar(op.operands[2]);
    loop.target = variable(out_.names().fresh(lowering_.name_of(counter, "i")), dtype);
    loop.value = binary(step.hi < 0 ? ">" : "<", loop.target, lowering_.scalar(op.operands[1]));
    lowering_.registers[counter] = {loop.target, {}, true};
    // Unrolling a loop around a product only spends registers.
    kernel_.walk(op.regions[0], [&](OpId, const Op& inner) {
      if (inner.kind == OpKind::Dot) loop.count = Statement::Never;
    });
  }

  void enclosure(const Op& op) {
    Statement statement{.kind = op.kind == OpKind::For    ? Kind::For
                                : op.kind == OpKind::Loop ? Kind::Loop
                                                          : Kind::Block};
    targets_.push_back({&op, {}, {}});
    statement.body = out_.nested([&] {
      if (op.kind == OpKind::For) begin_counting(op, statement);
      lower_region(op.regions[0]);
    });
    const Target target = targets_.back();
    targets_.pop_back();
    if (!target.next_trip.empty()) {
      statement.body = {{.kind = Kind::Block, .body = std::move(statement.body)},
                        {.kind = Kind::Label, .text = target.next_trip}};
    }
    out_.append(std::move(statement));
    if (!target.after.empty()) out_.append({.kind = Kind::Label, .text = target.after});
  }

  /// Lowers the scalars that open a trip of the loop, or all the rest.
  void lower_part(OpId loop, bool opening) {
    ir::Region part = kernel_[loop].regions[0];
    std::erase_if(part.ops, [&](OpId inner) { return opens_trip(lowering_, loop, inner) != opening; });
    quoted_line_ = 0;
    lower_region(part);
  }

  /// A loop with a ring has no jumps. Its steady trips are an inner loop: as one side of a branch, they ran slower.
  void steady_loop(OpId id) {
    const Op& op = kernel_[id];
    Statement loop{.kind = Kind::For};
    loop.body = out_.nested([&] {
      begin_counting(op, loop);
      const auto leave_unless = [&](const Code& holds) {
        out_.branch(unary("!", holds), [&] { out_.append({.kind = Kind::Break}); });
      };
      const size_t remarks = lowering_.context.remarks.size();
      std::vector<ValueId> tests;
      Statements steady = out_.nested([&] {
        lower_part(id, true);
        leave_unless(both(loop.value, steady_trip(lowering_, id, tests)));
        lowering_.settled_tests = tests;
        if (!tests.empty()) lower_part(id, false);
        lowering_.settled_tests.clear();
        out_.assign(loop.target, loop.target + loop.step);
      });
      lowering_.context.remarks.resize(remarks);
      if (!tests.empty()) {
        out_.comment("The trips that need no mask.");
        out_.append({.kind = Kind::Loop, .body = std::move(steady)});
        leave_unless(loop.value);
      }
      quoted_line_ = 0;
      lower_region(op.regions[0]);
    });
    out_.append(std::move(loop));
  }

  bool has_late_ops(const Op& loop) const {
    const std::vector<OpId>& ops = loop.regions[0].ops;
    return std::any_of(ops.begin(), ops.end(),
                       [&](OpId id) { return lowering_.schedule.timings[id].is_late && is_wanted_(id); });
  }

  /// Lowers the body again, or only the ops that are or are not late. Its remarks have been made, or will be.
  void repeat_trip(const Op& loop, std::optional<bool> late) {
    const OpFilter outer = is_wanted_;
    const size_t remarks = lowering_.context.remarks.size();
    const std::vector<OpId>& ops = loop.regions[0].ops;
    is_wanted_ = [&](OpId id) {
      const bool is_inner = std::find(ops.begin(), ops.end(), id) == ops.end();
      return outer(id) && (!late || is_inner || lowering_.schedule.timings[id].is_late == *late);
    };
    quoted_line_ = 0;
    lower_region(loop.regions[0]);
    is_wanted_ = outer;
    lowering_.context.remarks.resize(remarks);
  }

  /// The first trip and the late work of the last stand outside the loop, since ptxas serialises products that run
  /// under a condition. A trip that needs no mask has code of its own, with no branch to break up its arithmetic.
  void staggered_loop(const Op& op) {
    const ValueId counter = op.regions[0].params[0];
    Statement loop{.kind = Kind::For};
    const auto trips = [&] {
      const Code first = lowering_.scalar(op.operands[0]);
      out_.append({.kind = Kind::Block, .body = out_.nested([&] {
                     begin_counting(op, loop);
                     out_.append({.kind = Kind::Declare,
                                  .text = "const " + type_name(loop.target.dtype()),
                                  .target = loop.target,
                                  .value = first});
                     is_first_trip_ = true;
                     repeat_trip(op, false);
                     is_first_trip_ = false;
                   })});
      loop.body = out_.nested([&] {
        begin_counting(op, loop);
        loop.first = as(first, loop.target.dtype()) + loop.step;
        lower_part(kernel_[counter].def, true);
        std::vector<ValueId> tests;
        const Code is_steady = steady_trip(lowering_, kernel_[counter].def, tests);
        out_.branch(
            tests.empty() ? truth(false) : is_steady,
            [&] {
              lowering_.settled_tests = tests;
              repeat_trip(op, std::nullopt);
              lowering_.settled_tests.clear();
            },
            [&] { lower_region(op.regions[0]); });
      });
      out_.append(loop);
      repeat_trip(op, true);
    };
    const bool counts_down = lowering_.facts.range(op.operands[2]).hi < 0;
    out_.branch(binary(counts_down ? ">" : "<", lowering_.scalar(op.operands[0]), lowering_.scalar(op.operands[1])),
                trips);
  }

  void jump(const Op& op) {
    const bool leaves = op.kind == OpKind::Break;
    const auto target = std::find_if(targets_.rbegin(), targets_.rend(),
                                     [&](const Target& t) { return t.op->attrs.label == op.attrs.label; });
    const auto innermost_loop =
        std::find_if(targets_.rbegin(), targets_.rend(), [](const Target& t) { return t.op->kind != OpKind::Scope; });
    if (target == innermost_loop) return out_.append({.kind = leaves ? Kind::Break : Kind::Continue});
    std::string& label = leaves ? target->after : target->next_trip;
    if (label.empty()) label = out_.names().fresh_outermost(leaves ? "done" : "next_trip");
    out_.append({.kind = Kind::Goto, .text = label});
  }

  Lowering& lowering_;
  const ir::Kernel& kernel_;
  Writer& out_;
  const Sources& sources_;
  std::vector<Target> targets_;
  OpFilter is_wanted_ = [](OpId) { return true; };
  std::string end_of_program_;  ///< The label that a `return` goes to, where there are roles.
  bool is_first_trip_ = false;  ///< Of a loop with late ops.
  int quoted_line_ = 0;
  int combiner_depth_ = 0;
};

}  // namespace

ThreadKernel lower(const ir::Kernel& kernel, passes::PassContext& context, const Sources& sources) {
  ThreadKernel result{.threads = context.knobs.warps * layout::warp_size};
  Lowering lowering(kernel, context, result);
  StatementLowerer statements(lowering, sources);
  const bool has_roles = !context.schedule.roles.channels.empty();
  lowering.thread = lowering.out.constant("thread", primitive("thread_id", DType::I32));
  if (has_roles || passes::has_group_products(kernel, context.schedule)) {
    const Code warp = binary(">>", lowering.thread, integer(layout::lane_bits));
    lowering.warp = lowering.out.constant("warp", primitive("shuffle", DType::I32, {warp, integer(0)}));
  }
  if (has_roles) {
    lower_roles(lowering, result, [&](const OpFilter& is_wanted) { statements.lower_role(is_wanted); });
  } else {
    lower_grid(lowering, primitive("block_id", DType::I32));
    statements.lower_region(kernel.body);
  }
  allocate_shared(result);
  place_barriers(result);  // After allocation: buffers that share bytes conflict too.
  if (has_roles) finish_roles(result, context);
  pack_programs(lowering, result);
  lowering.interface.finish();
  tidy(result);
  return result;
}

}  // namespace tile::lower
