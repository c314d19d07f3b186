// Makes a failing kernel smaller, and words the failure.
#include "generator/kit/shrink.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "generator/kit/data.h"

namespace tile::generator {
namespace {

/// Just past the statement that starts at line `first`.
size_t statement_end(const std::vector<Line>& lines, size_t first) {
  if (!lines[first].text.ends_with('{')) return first + 1;
  size_t last = first + 1;
  while (lines[last].depth > lines[first].depth || lines[last].text != "}") ++last;
  return last + 1;
}

void erase_statement(std::vector<Line>& lines, size_t first) {
  lines.erase(lines.begin() + static_cast<ptrdiff_t>(first),
              lines.begin() + static_cast<ptrdiff_t>(statement_end(lines, first)));
}

/// Removes definitions that nothing uses, variables that only feed themselves, and the blocks that this leaves empty.
void sweep(std::vector<Line>& lines) {
  const auto is_dead = [&](const std::string& name) {
    return std::none_of(lines.begin(), lines.end(), [&](const Line& line) {
      return line.defines != name && !line.text.starts_with(name + " ") && mentions(line.text, name);
    });
  };
  for (size_t before = 0; before != lines.size();) {
    before = lines.size();
    for (size_t at = lines.size(); at-- > 0;) {
      const Line line = lines[at];
      if (line.text.ends_with('{') && !line.text.starts_with('}') && lines[at + 1].text == "}") {
        erase_statement(lines, at);
      } else if (!line.defines.empty() && is_dead(line.defines)) {
        std::erase_if(lines, [&](const Line& other) { return mentions(other.text, line.defines); });
      }
    }
  }
}

/// Makes the value that line `at` defines the kernel's only result.
void observe(std::vector<Line>& lines, size_t at) {
  const Line observer{lines[at].depth, lines[at].observer};
  lines.insert(lines.begin() + static_cast<ptrdiff_t>(at) + 1, observer);
  std::erase_if(lines, [&](const Line& line) {
    const bool is_effect =
        line.text.starts_with("out") || line.text.starts_with("store(") || line.text.starts_with("atomic_");
    return is_effect && line.text != observer.text;
  });
}

struct Step {
  std::string name;  ///< The same step keeps its name as others are taken.
  Case result;
};

/// Each way to make `kernel` smaller, with the shortest result first. Some will not compile.
std::vector<Step> steps_from(const Case& kernel) {
  std::vector<Step> steps;
  const auto start = [&](const std::string& name) -> Case& { return steps.emplace_back(Step{name, kernel}).result; };
  for (size_t at = 0; at < kernel.lines.size(); ++at) {
    const Line& line = kernel.lines[at];
    if (line.defines.empty() && !line.text.starts_with('}')) erase_statement(start(line.text).lines, at);
    if (line.fallback.empty()) continue;
    start(line.fallback).lines[at].text = line.fallback;
    observe(start(line.observer).lines, at);
  }
  for (const std::string& annotation : kernel.annotations) std::erase(start(annotation).annotations, annotation);
  for (Step& step : steps) sweep(step.result.lines);
  std::erase_if(steps, [&](const Step& step) { return step.result.lines.size() > kernel.lines.size(); });
  std::stable_sort(steps.begin(), steps.end(),
                   [](const Step& a, const Step& b) { return a.result.lines.size() < b.result.lines.size(); });
  return steps;
}

}  // namespace

void shrink(Case& kernel, Verdict& verdict, const SessionOptions& options) {
  if (verdict.kind == Verdict::Kind::Invalid) return;  // Dropping any definition would keep that kind.
  std::set<std::string> tried;
  while (true) {
    const std::vector<Step> steps = steps_from(kernel);
    const auto step =
        std::find_if(steps.begin(), steps.end(), [&](const Step& s) { return tried.insert(s.name).second; });
    if (step == steps.end()) return;
    const Verdict next = judge({step->result}, options).front();
    if (next.kind != verdict.kind) continue;
    kernel = step->result;
    verdict = next;
  }
}

std::string describe_failure(const Case& kernel, const Verdict& verdict, const SessionOptions& options) {
  return fmt::format("seed {} {}: {}\n{}{}// To repeat it: random_kernels {}--seed {} --on {} -arch {}\n", kernel.seed,
                     Verdict::names[static_cast<int>(verdict.kind)], verdict.detail, source_of({kernel}),
                     describe_values(kernel), kernel.callees.empty() ? "" : "--pipelines ", kernel.seed,
                     place_names[static_cast<int>(options.place)], options.target.name());
}

}  // namespace tile::generator
