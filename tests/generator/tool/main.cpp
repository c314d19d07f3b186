// random_kernels: compares the interpreter with generated code on a range of seeds.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>

#include "generator/kit/data.h"
#include "generator/kit/shrink.h"

namespace tile::generator {
namespace {

struct Settings {
  uint64_t seed = 0;
  uint64_t count = 1;
  uint64_t batch = 20;
  bool shrinks = true;
  bool only_shows = false;
  bool pipelines = false;
  SessionOptions options;
};

class Campaign {
 public:
  explicit Campaign(const Settings& settings) : settings_(settings) {}

  /// Gives whether nothing failed.
  bool run() {
    const uint64_t end = settings_.seed + settings_.count;
    for (uint64_t first = settings_.seed; first < end; first += settings_.batch) {
      std::vector<Case> cases;
      for (uint64_t seed = first; seed < std::min(end, first + settings_.batch); ++seed)
        cases.push_back(settings_.pipelines ? generate_pipeline(seed) : generate(seed));
      settings_.only_shows ? show(cases) : try_batch(cases);
    }
    if (!settings_.only_shows) summarize();
    return !failed_;
  }

 private:
  static void show(const std::vector<Case>& cases) {
    fmt::print("{}", source_of(cases));
    if (cases.size() == 1) fmt::print("{}", describe_values(cases[0]));
  }

  void try_batch(std::vector<Case>& cases) {
    fmt::print(stderr, "seeds {} to {}\n", cases.front().seed, cases.back().seed);
    std::vector<Verdict> verdicts = judge(cases, settings_.options);
    for (size_t at = 0; at < cases.size(); ++at) {
      ++counts_[static_cast<size_t>(verdicts[at].kind)];
      if (verdicts[at].kind == Verdict::Kind::Agrees) coverage_ += verdicts[at].coverage;
      if (!verdicts[at].is_failure()) continue;
      failed_ = true;
      if (settings_.shrinks) shrink(cases[at], verdicts[at], settings_.options);
      fmt::print("{}\n", describe_failure(cases[at], verdicts[at], settings_.options));
      std::fflush(stdout);
    }
  }

  void summarize() const {
    for (size_t kind = 0; kind < std::size(counts_); ++kind) {
      if (counts_[kind] > 0) fmt::print("{}: {}\n", Verdict::names[kind], counts_[kind]);
    }
    fmt::print(
        "Of {} output elements that agree, {} changed to an exact value other than 0, {} had a tolerance, and {} were "
        "unspecified.\n",
        coverage_.elements, coverage_.telling, coverage_.inexact, coverage_.unspecified);
    if (settings_.pipelines) fmt::print("Their {} calls became {} launches.\n", coverage_.calls, coverage_.launches);
  }

  const Settings& settings_;
  int counts_[std::size(Verdict::names)] = {};
  Coverage coverage_;
  bool failed_ = false;
};

int run(int argc, char** argv) {
  Settings settings;
  std::string place = "emulator";
  std::string arch = all_targets[0].name();
  std::vector<std::string> archs;
  for (const Target& target : all_targets) archs.push_back(target.name());
  const std::vector<std::string> places(std::begin(place_names), std::end(place_names));

  CLI::App app("Compares the interpreter with generated code, on random kernels.");
  app.add_option("--seed", settings.seed, "The first seed");
  app.add_option("--count", settings.count, "How many seeds");
  app.add_option("--batch", settings.batch, "How many kernels are compiled together")->check(CLI::PositiveNumber);
  app.add_option("--on", place, "With `interpreter`, the kernels are only checked")->check(CLI::IsMember(places));
  app.add_option("--arch", arch, "Also spelt -arch")->check(CLI::IsMember(archs));
  app.add_flag("--shrink,!--no-shrink", settings.shrinks, "Whether to make each failing kernel smaller");
  app.add_flag("--pipelines", settings.pipelines,
               "Compare random pipelines, fused, with their calls on the interpreter");
  app.add_flag("--show", settings.only_shows, "Print the kernels, and run nothing");
  std::vector<std::string> words(std::make_reverse_iterator(argv + argc), std::make_reverse_iterator(argv + 1));
  std::replace(words.begin(), words.end(), std::string("-arch"), std::string("--arch"));
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  settings.options.target = *find_target(arch);
  settings.options.place = static_cast<Place>(std::find(places.begin(), places.end(), place) - places.begin());
  return Campaign(settings).run() ? 0 : 1;
}

}  // namespace
}  // namespace tile::generator

int main(int argc, char** argv) { return tile::generator::run(argc, argv); }
