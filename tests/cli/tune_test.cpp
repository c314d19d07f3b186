// `tilec tune`, `--tuning` and `tilec bench`.
#include "cli/workspace.h"
#include "driver/machine.h"

namespace tile::testing {
namespace {

using Words = std::vector<std::string>;

std::string scaling(std::string_view factor) {
  return "@autotune(B = [32, 128, 64], warps = 1) kernel scale<const B>(x: mut f32[N]) { grid i in tiles(N, B); x[i] "
         "*= " +
         std::string(factor) + "; }";
}

std::string tune(const Workspace& here, Words arguments, int status = 0) {
  arguments.insert(arguments.begin(), {"tune", "k.tile", "--on", "emulator"});
  return here.tilec(arguments, status);
}

std::string bake(const Workspace& here) {
  return here.tilec({"k.tile", "--tuning", "k.tuning.json", "--emit", "cuda"});
}

TEST_CASE("tune writes a file whose winners are baked in, until the kernel changes") {
  const Workspace here;
  here.write("k.tile", scaling("2"));
  const std::string printed = tune(here, {"N=1024,2048"});
  CHECK_CONTAINS(printed, "scale N=2048 for sm_75 on the emulator, checked against the interpreter");
  CHECK_CONTAINS(printed, "It is not a GPU time");
  CHECK_CONTAINS(printed, "1.00x  default");
  const std::string baked = bake(here);
  CHECK_CONTAINS(baked, R"(winner "B=128 warps=1" "emulator" "N<=2048")");
  CHECK_CONTAINS(baked, R"(variant "B=32 warps=1")");
  CHECK(!contains(baked, "B=64"));
  CHECK_CONTAINS(baked, "was tuned on the emulator");

  here.write("k.tile", scaling("3"));
  const std::string stale = bake(here);
  CHECK_CONTAINS(stale, "warning: `scale` has changed since it was tuned");
  CHECK_CONTAINS(stale, R"(variant "B=64 warps=1")");
  CHECK_CONTAINS(tune(here, {"N=1024"}), "keeps 2 stale results");
  CHECK(!contains(tune(here, {"N=1024", "--force"}), "stale"));
  CHECK(!contains(here.read("k.tuning.json"), "N<=2048"));
}

TEST_CASE("shards merge into what one run finds") {
  const Workspace here;
  here.write("k.tile", scaling("2"));
  CHECK(!contains(tune(here, {"N=1024", "--shard", "1/2", "-o", "a.json"}), "B=128"));
  CHECK_CONTAINS(tune(here, {"N=1024", "--shard", "2/2", "-o", "b.json", "--json"}), R"("winner":"B=128 warps=1")");
  tune(here, {"--merge", "a.json", "--merge", "b.json"});
  tune(here, {"N=1024", "-o", "whole.json"});
  const auto trials = [&here](const char* name) { return here.read(name).substr(here.read(name).find("trials")); };
  CHECK(trials("k.tuning.json") == trials("whole.json"));
  CHECK_CONTAINS(tune(here, {"--shard", "3/2"}, 2), "I from 1 to N");
  CHECK_CONTAINS(tune(here, {"--merge", "none.json"}, 1), "cannot read none.json");
}

TEST_CASE("a damaged file is a warning for a compile, and only --force replaces it") {
  const Workspace here;
  here.write("k.tile", scaling("2"));
  here.write("k.tuning.json", "<<<<<<< HEAD");
  CHECK_CONTAINS(bake(here), "warning: k.tuning.json is damaged");
  CHECK_CONTAINS(tune(here, {"N=64"}, 1), "--force replaces it");
  CHECK(here.read("k.tuning.json") == "<<<<<<< HEAD");
  tune(here, {"N=64", "--force", "--set", "B=64"});
  CHECK_CONTAINS(bake(here), R"(winner "B=64 warps=1")");
}

TEST_CASE("a result that depends on the block size is wrong, at sizes that the interpreter can afford") {
  const Workspace here;
  here.write(
      "k.tile",
      "@autotune(B = [4096, 8192], warps = 1) kernel k<const B>(x: mut f32[N]) { grid i in tiles(N, B); x[i] = B; }");
  const std::string printed = tune(here, {"N=1048576"}, 1);
  CHECK_CONTAINS(printed, "checked against the interpreter at N=524304");
  CHECK_CONTAINS(printed, "B=8192 warps=1  WRONG  x[0] is 8192 but should be 4096");
  CHECK(!contains(bake(here), "B=8192"));
}

TEST_CASE("bench gives a named card's bound, as a table, CSV, JSON and a plot") {
  const Workspace here;
  const auto bench = [&here](Words arguments, int status = 0) {
    arguments.insert(arguments.begin(), {"bench", "add.tile", "--gpu", "t4"});
    return here.tilec(arguments, status);
  };
  CHECK_CONTAINS(bench({"N=8000000", "--plot", "one.svg"}), "A bound for the Tesla T4, and not a measurement");
  CHECK_CONTAINS(here.read("one.svg"), "not a measurement");
  CHECK_CONTAINS(bench({"N=0,8000000", "--csv", "--plot", "two.svg"}),
                 "\nadd,N=8000000,Tesla T4,sm_75,bound,96000000,8000000,false,300,320,");
  CHECK_CONTAINS(here.read("two.svg"), ">8000000</text>");
  CHECK_CONTAINS(bench({"N=8", "--json"}), R"("roofline_share":null,"limit":"memory")");
  CHECK_CONTAINS(bench({"N=8,x"}, 1), "not a number");
  CHECK_CONTAINS(bench({}, 1), "N=SIZE");
  CHECK_CONTAINS(bench({"N=8", "--plot", "add.tile"}, 2), "should end in .svg");
}

TEST_CASE("on a GPU, bench and tune measure, and nothing beats the roofline by much") {
  if (cuda::DeviceInfo gpu; !find_gpu(gpu).ok()) return skip("there is no GPU");
  const Workspace here;
  CHECK_CONTAINS(here.tilec({"tune", "add.tile", "N=8000000"}), "roofline");
  const std::string report = here.tilec({"bench", "add.tile", "N=8000000", "--tuning", "add.tuning.json", "--json"});
  CHECK_CONTAINS(report, R"("kind":"measured")");
  const double share = std::stod(report.substr(report.find(':', report.find("roofline_share")) + 1));
  CHECK(share > 0.01);
  CHECK(share < 1.5);  // Stores may still be in the cache when the clock stops.
}

}  // namespace
}  // namespace tile::testing
