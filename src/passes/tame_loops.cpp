#include "passes/tame_loops.h"

#include "passes/rewriter.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

/// A modest counter has room for more of these than there are stages.
constexpr int64_t longest_step = int64_t{1} << 56;
constexpr int64_t endless_trips = int64_t{1} << 60;  // No loop lives to make more.

bool may_step_back(const Facts& facts, ValueId step) {
  return facts.constant(step).value_or(0) == 0 && facts.range(step).lo < 1;
}

bool counter_may_wrap(const Facts& facts, const std::vector<ValueId>& bounds) {
  return !facts.is_modest(bounds[0]) || !facts.is_modest(bounds[1]) ||
         !facts.range(bounds[2]).within({-longest_step, longest_step});
}

class LoopTamer : public Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  void rewrite(const Op& op) override {
    Values operands = operands_of(op);
    if (op.kind != OpKind::For) return copy(op, operands);
    // With a step that is not positive, the loop has been made empty.
    if (may_step_back(out_.facts(), operands[2]))
      operands[2] = out_.apply(OpKind::Maximum, {operands[2], out_.integer(1)});
    counter_may_wrap(out_.facts(), operands) ? count_trips(op, operands) : copy(op, operands);
  }

  void count_trips(const Op& loop, const Values& bounds) {
    const ValueId first = bounds[0];
    const ValueId step = bounds[2];
    const bool counts_down = out_.facts().constant(step).value_or(1) < 0;
    const ValueId trips = counts_down ? trips_between(bounds[1], first, out_.apply(OpKind::Neg, {step}))
                                      : trips_between(first, bounds[1], step);
    const Values counted = {out_.integer(0), trips, out_.integer(1)};
    const ValueId trip = out_.open_loop(counted[0], counted[1], counted[2]);
    new_[trip].name = "trip";
    const ValueId counter = out_.apply(OpKind::Add, {first, out_.apply(OpKind::Mul, {trip, step})});
    replace(loop.regions[0].params[0], counts_down ? counter : out_.apply(OpKind::Within, {counter, first, bounds[1]}));
    rewrite_ops(loop.regions[0]);
    ir::Region body = out_.close();
    out_.location() = loop.location;
    out_.append(OpKind::For, counted, {}, loop.attrs, {std::move(body)});
  }

  /// Unsigned, since the distance may need all 64 bits.
  ValueId trips_between(ValueId low, ValueId high, ValueId step) {
    const auto bits = [&](ValueId value) { return out_.cast(value, DType::U64); };
    const ValueId last = out_.apply(OpKind::Sub, {out_.apply(OpKind::Sub, {high, low}), out_.integer(1)});
    const ValueId steps = out_.apply(OpKind::Div, {bits(last), bits(step)});
    const ValueId capped = out_.apply(OpKind::Minimum, {steps, out_.integer(endless_trips, DType::U64)});
    const ValueId trips = out_.apply(OpKind::Add, {out_.cast(capped, DType::I64), out_.integer(1)});
    return out_.apply(OpKind::Where, {out_.apply(OpKind::Lt, {low, high}), trips, out_.integer(0)});
  }
};

}  // namespace

void tame_loops(ir::Kernel& kernel, PassContext& context) {
  const Facts facts(kernel, context.assumptions);
  bool is_needed = false;
  kernel.walk(kernel.body, [&](ir::OpId, const Op& op) {
    if (op.kind == OpKind::For)
      is_needed = is_needed || may_step_back(facts, op.operands[2]) || counter_may_wrap(facts, op.operands);
  });
  if (is_needed) kernel = LoopTamer(kernel, context).run();
}

}  // namespace tile::passes
