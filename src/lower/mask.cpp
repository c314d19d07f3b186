#include "lower/mask.h"

namespace tile::lower {

using ir::ValueId;

Mask::Mask(Lowering& lowering, ValueId mask, ir::Shape shape)
    : Mask(lowering, passes::conjuncts(lowering.kernel, mask), std::move(shape)) {}

Mask::Mask(Lowering& lowering, std::vector<ValueId> tests, ir::Shape shape)
    : lowering_(&lowering), shape_(std::move(shape)), tests_(std::move(tests)) {
  for (const ValueId test : lowering.settled_tests) std::erase(tests_, test);
}

Code Mask::at(const Point& point) const {
  Code all = truth(true);
  for (const ValueId test : tests_) all = both(all, lowering_->lane(test, shape_, point));
  return all;
}

Code Mask::throughout(const Point& point, const Steps& steps) const {
  Code all = truth(true);
  for (const ValueId test : tests_) {
    if (const std::optional<Step> hardest = hardest_position(lowering_->facts, test, shape_, layout::combined(steps))) {
      all = both(all, lowering_->lane(test, shape_, point.moved(*hardest)));
      continue;
    }
    const Code each = lowering_->out.var("whole", truth(true));
    for_each(lowering_->out, point, steps, "e",
             [&](const Point& lane) { lowering_->out.assign(each, both(each, lowering_->lane(test, shape_, lane))); });
    all = both(all, each);
  }
  return all;
}

Code Mask::somewhere(const Point& point, const Steps& steps) const {
  const Step reach = layout::combined(steps);
  Code all = truth(true);
  for (const ValueId test : tests_) {
    const std::optional<Step> hardest = hardest_position(lowering_->facts, test, shape_, reach);
    if (hardest) all = both(all, lowering_->lane(test, shape_, point.moved(*hardest ^ reach)));
  }
  return all;
}

Mask Mask::varying(const Steps& steps) const {
  Mask result = *this;
  std::erase_if(result.tests_, [&](ValueId test) {
    return layout::projection(shape_, lowering_->kernel.shape(test))(layout::combined(steps)) == 0;
  });
  return result;
}

Code Mask::settled(ValueId test) const {
  if (!lowering_->facts.needs_no_layout(test)) return {};
  const std::optional<Step> hardest = hardest_position(lowering_->facts, test, shape_, ~Step{0}, true);
  if (!hardest) return {};
  const Point corner = Point().moved(*hardest);
  Code holds = lowering_->lane(test, shape_, corner);
  if (!hardest_position(lowering_->facts, test, shape_, ~Step{0})) {
    for (const ValueId side : lowering_->kernel.def(test).operands) holds = both(holds, cannot_wrap(side, corner));
  }
  return holds.constant() == 0 ? Code() : holds;
}

/// Slopes have 32 bits and blocks 2^20 lanes, so the others are far too near to this one to be beyond an i64.
Code Mask::cannot_wrap(ValueId index, const Point& point) const {
  if (lowering_->facts.is_modest(index) || ir::lane_count(lowering_->kernel.shape(index)) == 1) return truth(true);
  constexpr int64_t half_way = int64_t{1} << 62;
  const Code value = lowering_->lane(index, shape_, point);
  return both(binary("<", integer(-half_way, DType::I64), value), binary("<", value, integer(half_way, DType::I64)));
}

Code Mask::interior() const {
  Code all = truth(true);
  for (const ValueId test : tests_) {
    if (const Code holds = settled(test)) all = both(all, holds);
  }
  return all;
}

Mask Mask::remaining() const {
  Mask result = *this;
  std::erase_if(result.tests_, [&](ValueId test) { return static_cast<bool>(settled(test)); });
  return result;
}

}  // namespace tile::lower
