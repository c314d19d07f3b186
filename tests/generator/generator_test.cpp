// A fixed set of random kernels, and checks that the generator can see and shrink a fault.
#include <doctest/doctest.h>

#include <cstdlib>

#include "generator/kit/product_kernels.h"
#include "generator/kit/shrink.h"
#include "support/testing.h"

namespace tile::generator {
namespace {

std::vector<Case> cases_from(uint64_t first, uint64_t count, Case (*make)(uint64_t) = generate) {
  std::vector<Case> cases;
  for (uint64_t seed = first; seed < first + count; ++seed) cases.push_back(make(seed));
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
    const uint64_t count = first == 0 ? 16 : 4;
    check_agreement(cases_from(first, count), {.target = target, .place = Place::Emulator});
    first += count;
  }
}

TEST_CASE("random loops around large products agree too, on sm_90") {
  const Coverage coverage =
      check_agreement(cases_from(first_product_seed, 12), {.target = *find_target("sm_90"), .place = Place::Emulator});
  CHECK(coverage.telling > coverage.elements / 4);
}

TEST_CASE("random pipelines give the same bits fused and unfused, and their fused code agrees") {
  const Coverage coverage = check_agreement(cases_from(0, 200, generate_pipeline), {.place = Place::Interpreter});
  CHECK(coverage.telling > coverage.elements / 3);
  CHECK(coverage.launches < coverage.calls * 2 / 3);
  check_agreement(cases_from(0, 8, generate_pipeline), {.place = Place::Emulator});
}

/// Makes every `minimum` in the generated code a `maximum`.
void sabotage(emit::Kernel& kernel) {
  constexpr std::string_view right = "minimum(";
  for (size_t at = 0; (at = kernel.body.find(right, at)) != std::string::npos;)
    kernel.body.replace(at, right.size(), "maximum(");
}

/// The first short kernel with a `clamp` and no loop, all of whose other statements can therefore go.
Case clamping_case() {
  for (uint64_t seed = 0;; ++seed) {
    Case kernel = generate(seed);
    const std::string source = source_of({kernel});
    if (mentions(source, "clamp") && !mentions(source, "var") && kernel.lines.size() >= 8 && kernel.lines.size() < 16)
      return kernel;
  }
}

TEST_CASE("wrong code is caught, and shrunk to the statement that has it") {
  Case kernel = clamping_case();
  const SessionOptions options{.edit = sabotage};
  Verdict verdict = judge({kernel}, options).front();
  REQUIRE(verdict.kind == Verdict::Kind::Differs);

  const size_t lines_before = kernel.lines.size();
  shrink(kernel, verdict, options);
  const std::string report = describe_failure(kernel, verdict, options);
  CHECK_MESSAGE(kernel.lines.size() * 2 <= lines_before, report);
  CHECK_CONTAINS(report, "clamp(");
  CHECK_CONTAINS(report, "should be");
  CHECK_CONTAINS(report, "random_kernels --seed " + std::to_string(kernel.seed) + " --on emulator -arch sm_75");
}

TEST_CASE("a crash is the verdict of the one kernel that causes it") {
  const SessionOptions options{.edit = [](emit::Kernel& kernel) {
    if (kernel.name.starts_with("k1_")) std::_Exit(3);
  }};
  const std::vector<Verdict> verdicts = judge(cases_from(1, 3), options);
  CHECK(verdicts[0].kind == Verdict::Kind::Crashes);
  CHECK(verdicts[0].detail == "exit status 3");
  CHECK(verdicts[1].kind == Verdict::Kind::Agrees);
  CHECK(verdicts[2].kind == Verdict::Kind::Agrees);
}

}  // namespace
}  // namespace tile::generator
