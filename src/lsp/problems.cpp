#include "lsp/problems.h"

#include <filesystem>
#include <stdexcept>

#include "driver/cliffs.h"
#include "driver/module.h"
#include "lsp/symbols.h"
#include "tile/core/concat.h"

namespace tile::lsp {
namespace {

/// Where a problem in another file is shown: at the call that led there, or else at that file's import, or any.
SourceRange place_in(const Unit& unit, const Diagnostic& diagnostic) {
  if (diagnostic.range.file == unit.file()) return diagnostic.range;
  for (const Diagnostic& note : diagnostic.notes) {
    if (note.range.file == unit.file()) return note.range;
  }
  SourceRange place{unit.file()};
  if (!diagnostic.range.file) return place;
  const std::string stem = std::filesystem::path(unit.sources().path(diagnostic.range.file)).stem();
  for (const Import& import : find_imports(syntax::read_code_tokens(unit.sources().text(unit.file())))) {
    if (place.end == 0 || ("." + import.name).ends_with("." + stem)) place = {unit.file(), import.begin, import.end};
  }
  return place;
}

Problem problem_of(const Unit& unit, const Diagnostic& diagnostic) {
  const Sources& sources = unit.sources();
  Problem problem{diagnostic.severity, location_of(sources, place_in(unit, diagnostic)).span, diagnostic.message};
  if (diagnostic.range.file && diagnostic.range.file != unit.file()) {
    problem.message = concat("in ", std::filesystem::path(sources.path(diagnostic.range.file)).filename().string(), ":",
                             sources.position(diagnostic.range).line, ": ", problem.message);
    problem.related.emplace_back(location_of(sources, diagnostic.range), diagnostic.message);
  }
  if (!diagnostic.fix.empty()) problem.message += "\nhelp: " + diagnostic.fix;
  for (const Diagnostic& note : diagnostic.notes) {
    if (note.range.file) problem.related.emplace_back(location_of(sources, note.range), note.message);
  }
  return problem;
}

}  // namespace

std::vector<Problem> find_problems(const Document& document, const Settings& settings, Effort effort) {
  Unit unit(document.path, document.text, settings.import_paths);
  try {
    compile_module(unit, settings.targets, "",
                   {.first_only = effort == Effort::FirstCandidate, .observe = cliff_warner(unit)});
  } catch (const std::logic_error& error) {
    unit.diagnostics().report({.message = concat("internal error, which is a bug in tilec: ", error.what())});
  }
  std::vector<Problem> problems;
  for (const Diagnostic& diagnostic : unit.diagnostics().all()) {
    if (std::ssize(problems) < 2 * max_rendered_errors) problems.push_back(problem_of(unit, diagnostic));
  }
  return problems;
}

}  // namespace tile::lsp
