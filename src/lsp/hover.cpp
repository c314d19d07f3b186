#include "lsp/hover.h"

#include <algorithm>
#include <map>

#include "driver/outline.h"
#include "lsp/names.h"
#include "lsp/repair.h"
#include "passes/expand.h"
#include "passes/infer_masks.h"
#include "passes/mask_text.h"
#include "passes/pad.h"
#include "passes/simplify.h"
#include "sema/probe.h"
#include "tile/core/concat.h"

namespace tile::lsp {
namespace {

constexpr int most_repairs = 12;
constexpr size_t most_instances = 32;
constexpr size_t most_answers = 4;
constexpr size_t longest_quoted_expression = 48;

/// What an expression is in one instance, or in one call of the function that holds it.
struct Answer {
  SourceRange range;
  std::string type;
  std::string mask;  ///< Empty if it is not known, or not a block.
  std::string choice;
};

/// By the number of the sighting.
std::map<size_t, std::string> probed_masks(ir::Kernel kernel, const Target& target) {
  passes::PassContext context{.target = target};
  for (const auto pass : {passes::expand, passes::pad, passes::infer_masks, passes::simplify}) pass(kernel, context);
  std::map<size_t, std::string> masks;
  kernel.walk(kernel.body, [&](ir::OpId, const ir::Op& op) {
    if (op.kind != ir::OpKind::Print || !op.attrs.text.starts_with(sema::Probe::label)) return;
    const std::vector<ir::ValueId> tests = passes::conjuncts(kernel, op.operands[0]);
    masks[std::stoul(op.attrs.text.substr(sema::Probe::label.size()))] =
        tests.empty() ? "always present" : "present where " + passes::mask_text(kernel, tests);
  });
  return masks;
}

/// Checks `text` with the first candidate of each instance, and adds the offsets of its errors to `errors`.
std::vector<Answer> probe_text(const Document& document, const std::string& text, const Settings& settings,
                               uint32_t offset, std::vector<uint32_t>& errors) {
  Sources sources;
  Diagnostics diagnostics;
  sema::Probe probe{sources.add(document.path, text), offset};
  const Target& target = settings.targets.front();
  const auto program = sema::analyze(sources, probe.file, {target.sm, settings.import_paths, {}, &probe}, diagnostics);
  std::vector<Answer> answers;
  const auto take_sightings = [&](std::map<size_t, std::string> masks, const std::string& choice) {
    for (size_t index = 0; index < probe.sightings.size(); ++index) {
      if (probe.sightings[index].range == probe.sightings.back().range)
        answers.push_back({probe.sightings[index].range, probe.sightings[index].type, masks[index], choice});
    }
    probe.sightings.clear();
  };
  std::vector<sema::Probe::Sighting> outside_kernels = std::exchange(probe.sightings, {});
  for (const sema::Entry& entry : program->entries()) {
    for (size_t index = 0; index < std::min(entry.instances.size(), most_instances); ++index) {
      const sema::Instance& instance = *entry.instances[index];
      if (instance.candidates.empty()) continue;
      const std::optional<ir::Kernel> kernel = program->build(instance.candidates.front(), diagnostics);
      std::vector<sema::Binding> choice = instance.specialized;
      choice.insert(choice.end(), instance.candidates.front().tuned.begin(), instance.candidates.front().tuned.end());
      if (!probe.sightings.empty())
        take_sightings(kernel ? probed_masks(*kernel, target) : std::map<size_t, std::string>(), label_of(choice));
    }
  }
  probe.sightings = std::move(outside_kernels);
  if (answers.empty()) take_sightings({}, "");
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (diagnostic.severity == Severity::Error && diagnostic.range.file == probe.file)
      errors.push_back(diagnostic.range.begin);
  }
  return answers;
}

/// Takes the last answers that it gets, as it blanks out more and more of what is wrong.
std::vector<Answer> find_answers(const Document& document, const Settings& settings, uint32_t offset) {
  std::vector<Answer> best;
  std::string text = document.text;
  for (int round = 0; round < most_repairs && text[offset] == document.text[offset]; ++round) {
    std::vector<uint32_t> errors;
    std::vector<Answer> answers = probe_text(document, text, settings, offset, errors);
    if (!answers.empty()) best = std::move(answers);
    if (errors.empty() || !repair(text, errors)) break;
  }
  return best;
}

/// A fence that nothing in the code can close.
std::string fenced(const std::string& code) {
  std::string fence = "```";
  while (code.find(fence) != std::string::npos) fence += '`';
  return concat(fence, "tile\n", code, "\n", fence, "\n");
}

std::string describe_answers(std::string_view expression, const std::vector<Answer>& answers) {
  const bool is_short =
      expression.size() <= longest_quoted_expression && expression.find('\n') == std::string_view::npos;
  std::vector<std::string> seen;
  std::vector<std::string> parts;
  for (const Answer& answer : answers) {
    const std::string text =
        concat(is_short ? expression : "…", ": ", answer.type, answer.mask.empty() ? "" : "\n// ", answer.mask);
    if (std::count(seen.begin(), seen.end(), text) > 0) continue;
    seen.push_back(text);
    if (parts.size() < most_answers)
      parts.push_back(concat(text, answer.choice.empty() ? "" : "\n// with ", answer.choice));
  }
  if (seen.size() > parts.size()) parts.push_back(concat("// and ", seen.size() - parts.size(), " more"));
  return fenced(join(parts, "\n\n"));
}

}  // namespace

std::optional<Hover> find_hover(const Document& document, const Settings& settings, uint32_t offset) {
  const Names names(document, settings);
  const syntax::Lexeme* token = names.token_at(offset);
  if (token == nullptr) return std::nullopt;
  Hover hover{"", span_of(document.text, token->begin, token->end())};
  const std::vector<Answer> answers = find_answers(document, settings, token->begin);
  const std::optional<Names::Meaning> meaning =
      token->kind == syntax::Lexeme::Kind::Name ? names.resolve(token->begin) : std::nullopt;
  const bool is_declared = meaning && !meaning->symbol.declaration.empty();
  const bool has_type = !answers.empty() && !answers.front().type.empty();
  if (is_declared && (!has_type || meaning->symbol.kind == Symbol::Kind::Function)) {
    hover.markdown = fenced(meaning->symbol.declaration) + meaning->symbol.doc;
    if (meaning->symbol.kind == Symbol::Kind::Dimension)
      hover.markdown += "A dimension: an `i64` that a launch takes from this shape.\n";
  }
  if (has_type) {
    const SourceRange range = answers.front().range;
    hover.markdown +=
        describe_answers(std::string_view(document.text).substr(range.begin, range.end - range.begin), answers);
    hover.span = span_of(document.text, range.begin, range.end);
  }
  return hover.markdown.empty() ? std::nullopt : std::optional(hover);
}

}  // namespace tile::lsp
