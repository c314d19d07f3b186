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
  const std::optional<Step> hardest = hardest_position(lowering_->facts, test, shape_, ~Step{0});
  if (!hardest) return {};
  Code holds = lowering_->lane(test, shape_, Point().moved(*hardest));
  return holds.constant() == 0 ? Code() : holds;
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
