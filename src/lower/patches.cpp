#include "lower/patches.h"

#include <algorithm>

#include "lower/mask.h"

namespace tile::lower {
namespace {

using ir::ValueId;

/// A thread's lanes along the last axis, when they are `run` neighbours in every `period`.
struct Comb {
  Steps steps;
  int64_t run = 1;
  int64_t period = 1;
};

/// Takes as many as have a bit each in a word.
Comb find_comb(const Layout& layout, const ir::Shape& shape) {
  const Steps along = layout::axis_steps(shape, static_cast<int>(shape.size()) - 1);
  const auto is_held = [&](Step step) { return layout::contains(layout.registers, step); };
  const auto run_end = std::find_if_not(along.begin(), along.end(), is_held);
  const auto teeth = std::find_if(run_end, along.end(), is_held);
  Comb comb{layout::joined({along.begin(), run_end}, Steps(teeth, std::find_if_not(teeth, along.end(), is_held))),
            int64_t{1} << (run_end - along.begin()), int64_t{1} << (teeth - along.begin())};
  comb.steps.resize(std::min<size_t>(comb.steps.size(), layout::lane_bits));
  return comb;
}

/// Works out one word for a comb, whose bits say where the mask holds. A lane then costs only its select.
class CombMask {
 public:
  CombMask(Lowering& lowering, ValueId mask, const ir::Shape& shape, Comb comb)
      : lowering_(lowering), shape_(shape), comb_(std::move(comb)), tests_(passes::conjuncts(lowering.kernel, mask)) {}

  bool is_possible() const {
    return std::all_of(tests_.begin(), tests_.end(), [&](ValueId test) {
      if (slope(test) == 0) return true;
      const std::vector<ValueId>& sides = lowering_.kernel.def(test).operands;
      const passes::Interval modest = {-(passes::Wide{1} << 61), passes::Wide{1} << 61};
      return std::abs(slope(test)) == 1 && lowering_.facts.range(sides[0]).within(modest) &&
             lowering_.facts.range(sides[1]).within(modest);
    });
  }

  Code bits(const Point& first) const {
    Code holds = truth(true);
    Code end;  // The mask holds from `begin` lanes after the first, up to `end`.
    Code begin;
    for (const ValueId test : tests_) {
      if (slope(test) == 0) {
        holds = both(holds, lowering_.lane(test, shape_, first));
        continue;
      }
      const bool is_end = slope(test) > 0;
      Code& bound = is_end ? end : begin;
      const Code own = turning_point(test, first);
      bound = bound ? primitive(is_end ? "minimum" : "maximum", DType::I32, {bound, own}) : own;
    }
    Code word = end ? bits_before(end) : integer(UINT32_MAX, DType::U32);
    if (begin) word = binary("&", word, unary("~", bits_before(begin)));
    return select(holds, word, integer(0, DType::U32));
  }

 private:
  int64_t slope(ValueId test) const {
    return lowering_.facts.test_slope(test, static_cast<int>(shape_.size()) - 1).value_or(2);
  }

  /// How far from `first` the test changes, kept within the comb.
  Code turning_point(ValueId test, const Point& first) const {
    const ir::Op& compare = lowering_.kernel.def(test);
    const bool rises = slope(test) > 0;
    const ValueId from = compare.operands[rises ? 1 : 0];
    const ValueId to = compare.operands[rises ? 0 : 1];
    const passes::Interval a = lowering_.facts.range(from);
    const passes::Interval b = lowering_.facts.range(to);
    const bool fits = passes::Interval{a.lo - b.hi, a.hi - b.lo + 1}.within(passes::range_of(DType::I32));
    const DType dtype = fits && a.within(passes::range_of(DType::I32)) && b.within(passes::range_of(DType::I32))
                            ? DType::I32
                            : DType::I64;
    Code distance = as(lowering_.lane(from, shape_, first), dtype) - as(lowering_.lane(to, shape_, first), dtype) +
                    integer((compare.kind == ir::OpKind::Le) == rises ? 1 : 0);
    distance = primitive("maximum", dtype, {distance, integer(0, dtype)});
    return as(primitive("minimum", dtype, {distance, integer(int64_t{2} * comb_.steps.back(), dtype)}), DType::I32);
  }

  Code bits_before(const Code& distance) const {
    const Code at = lowering_.out.let("edge", distance);
    const Code in_run =
        primitive("minimum", DType::I32, {binary("&", at, integer(comb_.period - 1)), integer(comb_.run)});
    const Code count = binary(">>", at, integer(layout::log2(comb_.period))) * integer(comb_.run) + in_run;
    return as(binary("<<", integer(1, DType::U64), count) - integer(1, DType::U64), DType::U32);
  }

  Lowering& lowering_;
  const ir::Shape& shape_;
  Comb comb_;
  std::vector<ValueId> tests_;
};

}  // namespace

void lower_patch(Lowering& lowering, ir::OpId where) {
  const ir::Op& op = lowering.kernel[where];
  const ir::Shape& shape = lowering.kernel.shape(op.result());
  const ValueId source = op.operands[1];
  Writer& out = lowering.out;
  Registers block = lowering.storage.inlined[source] ? Registers{} : lowering.registers.get(source);
  if (!block) {
    block = Registers::declare(out, lowering.name_of(op.result(), "masked"), lowering.kernel.dtype(source),
                               lowering.schedule.frames[where]);
    lowering.copy_into(block, source, shape);
  }
  lowering.registers[op.result()] = block;

  const Mask mask(lowering, op.operands[0], shape);
  const Code filler = as(lowering.scalar(op.operands[2]), block.dtype());
  const auto for_each_first = [&](const Steps& steps, const std::function<void(const Point&)>& body) {
    for_each(out, lowering.origin(block.layout), layout::without(block.layout.registers, layout::combined(steps)), "r",
             body);
  };
  // A thread's run of neighbours is tested as one. Shorter runs than 4 are not worth a branch.
  Steps run;
  while (run.size() < 3 && block.leads_with(layout::joined(run, Steps{1U << run.size()})))
    run.push_back(1U << run.size());
  if (run.size() < 2) run.clear();
  const auto patch_runs = [&](const Point& first) {
    out.branch(run.empty() ? truth(true) : unary("!", mask.throughout(first, run)), [&] {
      for_each(out, first, run, "e",
               [&](const Point& point) { block.set(out, point, select(mask.at(point), block.get(point), filler)); });
    });
  };
  const Comb comb = find_comb(block.layout, shape);
  const CombMask comb_mask(lowering, op.operands[0], shape, comb);
  const auto patch_comb = [&](const Point& first) {
    const Code kept = out.constant("kept", comb_mask.bits(first));
    out.repeat("e", 0, int64_t{1} << comb.steps.size(), [&](const Code& index) {
      const Point point = first.with(index, comb.steps);
      const Code bit = binary("&", kept, binary("<<", integer(1, DType::U32), index));
      block.set(out, point, select(binary("!=", bit, integer(0, DType::U32)), block.get(point), filler));
    });
  };
  const bool by_combs = run.empty() && comb.steps.size() >= 4 && comb_mask.is_possible();
  out.branch(unary("!", mask.everywhere()),
             [&] { by_combs ? for_each_first(comb.steps, patch_comb) : for_each_first(run, patch_runs); });
}

}  // namespace tile::lower
