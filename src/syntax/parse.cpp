#include "syntax/parse.h"

#include <fmt/core.h>

#include <algorithm>
#include "syntax/error_strategy.h"
#include "syntax/harvester.h"
#include "syntax/lean_lexer.h"

namespace tile::syntax {
namespace {

/// The AST's builder measures nesting exactly. This stops only what is surely past the limit, before it can overflow
/// the stack or take long to parse.
class BoundedParser final : public Grammar {
 public:
  BoundedParser(antlr4::TokenStream& tokens, const SourceStream& source) : Grammar(&tokens), source_(source) {}

  void enterRule(antlr4::ParserRuleContext* context, size_t state, size_t rule) override {
    if (rule == RuleBlock) limit(context->depth() / rules_per_block - 1);
    Grammar::enterRule(context, state, rule);
  }

  using Grammar::enterRecursionRule;
  void enterRecursionRule(antlr4::ParserRuleContext* context, size_t state, size_t rule, int precedence) override {
    limit(static_cast<int>(chain_lengths_.size()) / rules_per_bracket - 1);
    chain_lengths_.push_back(0);
    Grammar::enterRecursionRule(context, state, rule, precedence);
  }

  void pushNewRecursionContext(antlr4::ParserRuleContext* context, size_t state, size_t rule) override {
    limit(++chain_lengths_.back());
    Grammar::pushNewRecursionContext(context, state, rule);
  }

  void unrollRecursionContexts(antlr4::ParserRuleContext* parent) override {
    chain_lengths_.pop_back();
    Grammar::unrollRecursionContexts(parent);
  }

 private:
  static constexpr int rules_per_block = 3;    // block, statement, and a loop or conditional
  static constexpr int rules_per_bracket = 2;  // expression and term

  void limit(int nesting) {
    if (nesting > max_nesting) throw TooDeep{source_.range(getCurrentToken())};
  }

  const SourceStream& source_;
  std::vector<int> chain_lengths_;  ///< The operators so far in each `expression` and `term` that is open.
};

/// Why the file cannot be source at all, if it cannot.
std::optional<Diagnostic> check_bytes(FileId file, std::string_view text) {
  if (text.size() > max_source_bytes) {
    return Diagnostic{.range = {file},
                      .message = fmt::format("this file is larger than the limit of {} MiB", max_source_bytes >> 20),
                      .fix = "split it, and `import` the parts"};
  }
  for (uint32_t at = 0; at < text.size();) {
    const auto [code, bytes] = first_character(text.substr(at));
    if (code.value_or(0) == 0) {
      return Diagnostic{.range = {file, at, at + 1},
                        .message = fmt::format("this file is not UTF-8 text: it has a byte 0x{:02X} here",
                                               static_cast<unsigned char>(text[at])),
                        .fix = "save it as UTF-8"};
    }
    at += bytes;
  }
  return std::nullopt;
}

std::optional<ast::File> run_parser(FileId file, std::string_view text, Diagnostics& diagnostics) {
  const std::lock_guard lock(antlr_tables());

  SourceStream source(file, text);
  LeanLexer lexer(source);
  antlr4::CommonTokenStream tokens(&lexer);
  BoundedParser parser(tokens, source);
  parser.setErrorHandler(std::make_shared<ErrorStrategy>(source, tokens, diagnostics));
  parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(antlr4::atn::PredictionMode::SLL);
  ast::File tree{.id = file};
  std::vector<Diagnostic> misuses;
  const std::unique_ptr<PiecewiseBuilder> builder = ast_builder(tokens, source, tree, misuses);
  Harvester harvester(parser, *builder, diagnostics);
  try {
    parser.file();
    harvester.harvest();
    if (diagnostics.has_errors()) return std::nullopt;
    std::stable_sort(misuses.begin(), misuses.end(),
                     [](const Diagnostic& a, const Diagnostic& b) { return a.range.begin < b.range.begin; });
    for (Diagnostic& misuse : misuses) diagnostics.report(std::move(misuse));
    return tree;
  } catch (const TooDeep& deep) {
    diagnostics.report({.range = deep.range,
                        .message = fmt::format("nesting is deeper than the limit of {}", max_nesting),
                        .fix = "name the parts with `let` or `fn`: each link of a chain such as `a + b + c` counts"});
  } catch (const TooManyErrors&) {
    diagnostics.report({.severity = Severity::Note, .message = "too many errors: the rest of the file was not read"});
  }
  return std::nullopt;
}

}  // namespace

std::optional<ast::File> parse(const Sources& sources, FileId file, Diagnostics& diagnostics) {
  if (std::optional<Diagnostic> refusal = check_bytes(file, sources.text(file))) {
    diagnostics.report(std::move(*refusal));
    return std::nullopt;
  }
  Diagnostics own;  // The caller's may already hold errors from other files.
  std::optional<ast::File> tree = run_parser(file, sources.text(file), own);
  for (const Diagnostic& diagnostic : own.all()) diagnostics.report(diagnostic);
  if (own.has_errors()) return std::nullopt;
  return tree;
}

}  // namespace tile::syntax
