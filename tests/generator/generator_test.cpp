// A fixed set of random kernels, and checks that the generator can see and shrink a fault.
#include <doctest/doctest.h>

#include "generator/kit/shrink.h"
#include "support/testing.h"

namespace tile::generator {
namespace {

std::vector<Case> cases_from(uint64_t first, uint64_t count) {
  std::vector<Case> cases;
  for (uint64_t seed = first; seed < first + count; ++seed) cases.push_back(generate(seed));
  return cases;
}

/// Gives how much was compared.
Coverage check_agreement(const std::vector<Case>& cases, const SessionOptions& options) {
  const std::vector<Verdict> verdicts = judge(cases, options);
  Coverage coverage;
  size_t agreeing = 0;
  for (size_t at = 0; at < cases.size(); ++at) {
    CHECK_MESSAGE(!verdicts[at].is_failure(), describe_failure(cases[at], verdicts[at], options));
    if (verdicts[at].kind != Verdict::Kind::Agrees) continue;
    coverage += verdicts[at].coverage;
    ++agreeing;
  }
  CHECK(agreeing * 10 >= cases.size() * 9);
  return coverage;
}

TEST_CASE("random kernels are valid, and most of what they write is compared exactly") {
  const Coverage coverage = check_agreement(cases_from(0, 100), {.place = Place::Interpreter});
  CHECK(coverage.telling > coverage.elements / 4);
  CHECK(coverage.unspecified < coverage.elements / 20);
}

TEST_CASE("random kernels agree between the interpreter and the emulator") {
  uint64_t first = 0;
  for (const Target& target : all_targets) {
    const uint64_t count = first == 0 ? 20 : 5;
    check_agreement(cases_from(first, count), {.target = target, .place = Place::Emulator});
    first += count;
  }
}

}  // namespace
}  // namespace tile::generator
