// The instances, candidates, size classes, signatures and imports that `analyze` finds.
#include <doctest/doctest.h>

#include "sema/checked.h"
#include "support/testing.h"

namespace tile::testing {
namespace {

std::string spelt(const std::vector<sema::Binding>& bindings) {
  std::string text;
  for (const sema::Binding& binding : bindings) text += binding.name + "=" + binding.value + " ";
  return text;
}

/// Each candidate's values, size class and own requirements.
std::string candidates(const sema::Instance& instance) {
  std::string text;
  for (const sema::Candidate& candidate : instance.candidates) {
    text += spelt(candidate.tuned);
    for (const Requirement& each : candidate.size_class) text += "[" + each.text + "] ";
    for (const Requirement& each : candidate.requirements) text += "(" + each.text + ") ";
    text += "| ";
  }
  return text;
}

std::string candidates(std::string_view source, int sm = 75) {
  return candidates(Checked(source, "test.tile", {.sm = sm}).instance());
}

TEST_CASE("autotune lines multiply within and add between, and an architecture's own replace the rest") {
  constexpr std::string_view source = R"(
      @autotune(A = [1, 2], warps = [4, 8])
      @autotune(warps = 4, A = [2, 3])
      @autotune(arch = [sm_86, sm_90], A = 9)
      kernel k<const A>() {})";
  CHECK_EQ(candidates(source), "A=1 warps=4 | A=1 warps=8 | A=2 warps=4 | A=2 warps=8 | warps=4 A=3 | ");
  CHECK_EQ(candidates(source, 80), candidates(source));
  CHECK_EQ(candidates(source, 90), "A=9 | ");
  CHECK(Checked(source).instance().candidates[1].knobs == Knobs{.warps = 8});
}

TEST_CASE("a requirement prunes when compiling, or belongs to a candidate, or to the signature") {
  const Checked checked(R"(
      @autotune(B = [1, 2, 4])
      @require(B != 2, N % B == 0, N > 3)
      kernel k<const B>(x: f32[N]) {})");
  CHECK_EQ(candidates(checked.instance()), "B=1 (N % B == 0) | B=4 (N % B == 0) | ");
  REQUIRE_EQ(checked.instance().signature.requirements.size(), 1);
  CHECK_EQ(checked.instance().signature.requirements[0].text, "N > 3");
}

TEST_CASE("only a dimension that is taken whole gets size classes") {
  CHECK_EQ(candidates("@require(N <= 900) kernel k(x: f32[N]) { let v = x[0]; }"), "| ");
  CHECK_EQ(candidates("@require(N <= 900) kernel k(x: f32[N]) { let v = x[:]; }"),
           "[N <= 256] | [N <= 384] | [N <= 512] | [N <= 768] | [N <= 900] | ");
  CHECK_EQ(candidates("@require(100 > N) kernel k(x: f32[N]) { let v = x[:]; }"), "[N <= 99] | ");
  CHECK_EQ(candidates("@require(N <= 5) kernel k(x: f32[N]) { const P = next_pow2(N); }"),
           "[N <= 1] | [N > 1 && N <= 2] | [N > 2 && N <= 4] | [N > 4 && N <= 5] | ");
  CHECK_EQ(candidates("@autotune(B = [128, 384]) @require(N <= B) kernel k<const B>(x: f32[N]) { let v = x[:]; }"),
           "B=128 [N <= 256] (N <= B) | B=384 [N <= 256] (N <= B) | B=384 [N <= 384] (N <= B) | ");
}

TEST_CASE("several bounded dimensions share coarser classes") {
  const Checked checked(R"(
      @require(L <= 32768, M <= 32768, N <= 32768)
      kernel k(x: f32[L], y: f32[M], z: f32[N]) { let total = sum(x[:]) + sum(y[:]) + sum(z[:]); })");
  CHECK_LE(checked.instance().candidates.size(), 27);
  CHECK_EQ(checked.instance().candidates.back().size_class.back().text, "N <= 32768");
}

TEST_CASE("a specialised parameter is a launch argument unless a type or a shape fixes it") {
  const Checked checked(R"(
      /// Does nothing.
      @specialize(T = [f16, f32], U = [i8, u8], D = [1, 2], Act = [exp, abs])
      @require(T == f32 || D == 1)
      kernel k<T, U, const D, fn Act>(x: T[D], y?: U[4]) {})");
  CHECK_EQ(spelt(checked.instance().specialized), "T=f16 U=i8 D=1 Act=exp ");
  const sema::Entry& entry = checked.program->entries().front();
  CHECK_EQ(entry.doc, "Does nothing.");
  CHECK_EQ(entry.instances.size(), 12);
  CHECK(entry.selectors == std::vector<std::string>{"U", "Act"});
}

TEST_CASE("annotations reach the signature") {
  const Checked checked(R"(
      @key(N) @zeroed(y) @alias(x, y, p) @example(N = 33, eps = 0.5, x = 0..N) @precise
      kernel k(x: strided i32[M, N], y: mut f32[], p?: *f32, eps: f32) {})");
  const Signature& signature = checked.instance().signature;
  CHECK(signature.dims == std::vector<std::string>{"M", "N"});
  CHECK(same(signature.key.at(0), Expr::leaf(ExprOp::Dim, 1)));
  CHECK((signature.params[0].strided && signature.params[1].zeroed && signature.params[2].optional));
  CHECK(signature.aliases == std::vector<std::pair<int, int>>{{0, 1}, {0, 2}, {1, 2}});
  CHECK(same(checked.instance().examples.at(2).hi.value_or(0), Expr::leaf(ExprOp::Dim, 1)));
  CHECK(checked.kernels.at(0).precise);
}

TEST_CASE("a pipeline narrows its callee's candidates, and requires its slices to be inside") {
  const Checked checked(R"(
      @autotune(B = [1, 2], warps = [4, 8])
      kernel k<const B>(x: f32[N]) {}
      pipeline p(x: f32[N]) { k(x[1:N], B = 2); k(x, B = 3, warps = 1); })");
  const sema::Instance& pipeline = checked.instance();
  CHECK_EQ(candidates(*pipeline.calls.at(0).callee), "B=2 warps=4 | B=2 warps=8 | ");
  CHECK_EQ(candidates(*pipeline.calls.at(1).callee), "B=3 warps=1 | ");
  CHECK_EQ(pipeline.signature.requirements.at(0).text, "`x[1:N]` is inside `x`");
}

TEST_CASE("an import is found beside the file before a search path, may form a cycle, and is not passed on") {
  const TempFolder near;
  const TempFolder far;
  write_text(near / "a.tile", "import b; const A = B + 1; kernel imported() {}");
  write_text(far / "a.tile", "const A = 0;");
  write_text(far / "b.tile", "import b; const B = 41;");
  const sema::Options options{.import_paths = {far.path()}};

  const Checked checked("import a; kernel k() { static_assert(A == 42); }", near / "main.tile", options);
  CHECK_EQ(checked.messages(), "");
  CHECK_EQ(checked.program->entries().size(), 1);
  CHECK(checked.program->dependencies() == std::vector{near / "main.tile", near / "a.tile", far / "b.tile"});
  CHECK_CONTAINS(Checked("import a; const C = B;", near / "main.tile", options).messages(), "unknown name `B`");
}

}  // namespace
}  // namespace tile::testing
