#include "lower/lower.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lower/allocate_shared.h"
#include "lower/arithmetic.h"
#include "lower/global_memory.h"
#include "lower/grid.h"
#include "lower/mask.h"
#include "lower/pack_programs.h"
#include "lower/place_barriers.h"
#include "lower/products.h"
#include "lower/reductions.h"
#include "lower/shared_memory.h"
#include "lower/tidy.h"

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
      if (!has_code || lowering_.schedule.accesses[id].is_async) continue;
      if (combiner_depth_ == 0) quote(op.location.statement);
      lower_op(id);
    }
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
      case OpKind::Store: return lower_store(lowering_, id);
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
      case OpKind::Loop:
      case OpKind::Scope: return enclosure(op);
      case OpKind::Break:
      case OpKind::Continue: return jump(op);
      case OpKind::Return: return out_.append({.kind = Kind::Return});
      case OpKind::Yield: return;
      default: break;
    }
    if (op.op_class() == ir::OpClass::Staging) return lower_staging(lowering_, id);
    lowering_.storage.patches[op.result()] ? patch(id) : compute(id);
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

  /// Nothing else wants the unpatched block, so it is patched where it lies.
  void patch(OpId id) {
    const Op& op = kernel_[id];
    const ir::Shape& shape = kernel_.shape(op.result());
    const ValueId source = op.operands[1];
    Registers block = lowering_.storage.inlined[source] ? Registers{} : lowering_.registers.get(source);
    if (!block) {
      block = Registers::declare(out_, lowering_.name_of(op.result(), "masked"), kernel_.dtype(source),
                                 lowering_.schedule.frames[id]);
      lowering_.copy_into(block, source, shape);
    }
    const Mask mask(lowering_, op.operands[0], shape);
    const Code filler = as(lowering_.scalar(op.operands[2]), block.dtype());
    // A thread's run of neighbours is tested as one. Shorter runs than 4 are not worth a branch.
    Steps run;
    while (run.size() < 3 && block.leads_with(layout::joined(run, Steps{1U << run.size()})))
      run.push_back(1U << run.size());
    if (run.size() < 2) run.clear();
    out_.branch(mask.remaining().is_empty() ? unary("!", mask.interior()) : truth(true), [&] {
      const Steps others = layout::without(block.layout.registers, layout::combined(run));
      for_each(out_, lowering_.origin(block.layout), others, "r", [&](const Point& first) {
        out_.branch(run.empty() ? truth(true) : unary("!", mask.throughout(first, run)), [&] {
          for_each(out_, first, run, "e", [&](const Point& point) {
            block.set(out_, point, select(mask.at(point), block.get(point), filler));
          });
        });
      });
    });
    lowering_.registers[op.result()] = block;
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
  int quoted_line_ = 0;
  int combiner_depth_ = 0;
};

}  // namespace

ThreadKernel lower(const ir::Kernel& kernel, passes::PassContext& context, const Sources& sources) {
  ThreadKernel result{.threads = context.knobs.warps * layout::warp_size};
  Lowering lowering(kernel, context, result);
  lower_grid(lowering);
  StatementLowerer(lowering, sources).lower_region(kernel.body);
  allocate_shared(result);
  place_barriers(result);  // After allocation: buffers that share bytes conflict too.
  pack_programs(lowering, result);
  lowering.interface.finish();
  tidy(result);
  return result;
}

}  // namespace tile::lower
