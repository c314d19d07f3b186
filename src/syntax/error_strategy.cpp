#include "syntax/error_strategy.h"

#include <fmt/core.h>

#include <cctype>

namespace tile::syntax {
namespace {

using antlr4::Token;

bool is_any(const Token* token, std::initializer_list<size_t> types) {
  return std::find(types.begin(), types.end(), token->getType()) != types.end();
}

bool is_word(const Token* token) { return std::isalpha(static_cast<unsigned char>(token->getText()[0])) != 0; }

int brace_step(const Token* token) {
  if (token->getType() == Grammar::OPEN_BRACE) return 1;
  return token->getType() == Grammar::CLOSE_BRACE ? -1 : 0;
}

size_t current_rule(antlr4::Parser& parser) { return parser.getContext()->getRuleIndex(); }

/// What could come next, in the user's terms. Of a long list of tokens, only what they start.
std::string expectation(antlr4::Parser& parser) {
  const antlr4::misc::IntervalSet expected = parser.getExpectedTokens();
  const auto expects = [&](size_t type) { return expected.contains(type); };
  if (expects(Grammar::KERNEL)) return expects(Grammar::IMPORT) ? "a declaration" : "`kernel`, `pipeline` or `fn`";
  if (expects(Grammar::LET)) return "a statement";
  if (expects(Grammar::INTEGER)) return "an expression";
  if (expects(Grammar::NAME)) {
    return current_rule(parser) == Grammar::RuleType || current_rule(parser) == Grammar::RuleResults ? "a type"
                                                                                                     : "a name";
  }
  std::string text;
  for (const ssize_t type : expected.toList()) {
    std::string name = parser.getVocabulary().getDisplayName(type);
    std::replace(name.begin(), name.end(), '\'', '`');
    text = text.empty() ? name : fmt::format("{} or {}", name, text);  // A closing bracket comes last.
  }
  return text;
}

}  // namespace

// The loops over declarations and statements would end silently at a token that can start neither.
void ErrorStrategy::sync(antlr4::Parser* parser) {
  const size_t rule = current_rule(*parser);
  if (rule != Grammar::RuleFile && rule != Grammar::RuleBlock) return;
  while (true) {
    const Token* next = tokens_.LT(1);
    if (next->getType() == Token::EOF || starts_declaration(next) || parser->isExpectedToken(next->getType())) return;
    report(*parser, next, expectation(*parser));
    if (rule == Grammar::RuleFile) {
      skip_declaration(next);
    } else {
      skip_statement(next);
    }
  }
}

Token* ErrorStrategy::recoverInline(antlr4::Parser* parser) {
  Token* found = tokens_.LT(1);
  const bool ends_statement = starts_line(found) || found->getType() == Grammar::CLOSE_BRACE;
  if (!ends_statement || !parser->isExpectedToken(Grammar::SEMICOLON)) throw antlr4::InputMismatchException(parser);
  report(*parser, found, "`;`");
  return found;
}

void ErrorStrategy::reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) {
  const Token* found = error.getOffendingToken();
  if (found == last_found_) return;  // Each rule on the way out to the statement passes it on.
  const bool was_looking_ahead = found != tokens_.LT(1);
  report(*parser, found, was_looking_ahead ? "" : expectation(*parser));
}

void ErrorStrategy::recover(antlr4::Parser* parser, std::exception_ptr error) {
  switch (current_rule(*parser)) {
    case Grammar::RuleStatement: skip_statement(parser->getContext()->start); break;
    case Grammar::RuleDeclaration: skip_declaration(parser->getContext()->start); break;
    case Grammar::RuleFile: break;
    default: std::rethrow_exception(error);
  }
}

void ErrorStrategy::report(antlr4::Parser& parser, const Token* found, std::string expected) {
  const Token* previous = before(found);
  const bool blames_previous =
      previous && starts_line(found) && expected.starts_with('`') && !starts_declaration(found);
  const size_t line = blames_previous ? previous->getLine() : found->getLine();
  const bool echoes_last = found == last_found_ || line == last_line_;
  last_found_ = found;
  last_line_ = line;
  if (echoes_last) return;

  diagnostics_.report(diagnose(parser, found, std::move(expected)));
  if (diagnostics_.all().size() >= max_rendered_errors) throw TooManyErrors{};
}

Diagnostic ErrorStrategy::diagnose(antlr4::Parser& parser, const Token* found, std::string expected) const {
  const SourceRange range = source_.range(found);
  const std::string_view text = source_.text(found);
  const auto error = [](SourceRange where, std::string message, std::string fix) {
    return Diagnostic{.range = where, .message = std::move(message), .fix = std::move(fix)};
  };
  switch (found->getType()) {
    case Grammar::STRAY_CHARACTER: return error(range, describe_stray(text), hint_for_stray(text));
    case Grammar::HASH_COMMENT: return error(range, "`#` does not start a comment", "write `//`");
    case Grammar::UNCLOSED_COMMENT: return error(range, "this comment is never closed", "end it with `*/`");
    case Grammar::UNCLOSED_STRING:
      return error(range, "this string is never closed", "end it with `\"` on the same line");
    case Grammar::MALFORMED_NUMBER:
      return error(range, "this is not a number",
                   "write `42`, `0xff`, `1_000`, `1.5` or `1e-5`, with no suffix: `1.5 as f16` gives one a type");
    default: break;
  }

  const Mismatch mismatch = mismatch_at(found, std::move(expected));
  if (mismatch.expected == "`}`") {
    return error(source_.range(parser.getContext()->start), "this `{` is never closed",
                 found->getType() == Grammar::FN ? "add a `}`: a `fn` cannot be declared inside another" : "add a `}`");
  }
  Diagnostic diagnostic = error(range, describe(mismatch), hint(mismatch));
  if (diagnostic.fix.empty() && mismatch.expected == "a name" && is_word(found)) {
    diagnostic.fix = fmt::format("`{}` is a keyword: choose another name", text);
  }
  if (diagnostic.fix.empty() && mismatch.expected == "`;`" && text == "if" && !starts_line(found)) {
    diagnostic.fix = "write `where(condition, a, b)`";
  }
  // What is missing belongs at the end of the line before.
  const Token* previous = before(found);
  if (previous && starts_line(found) && (mismatch.expected.starts_with('`') || found->getType() == Token::EOF)) {
    diagnostic.range.begin = diagnostic.range.end = source_.range(previous).end;
  }
  return diagnostic;
}

Mismatch ErrorStrategy::mismatch_at(const Token* found, std::string expected) const {
  Mismatch mismatch{.expected = std::move(expected), .found = source_.text(found)};
  const Token* previous = before(found);
  if (!previous) return mismatch;
  mismatch.previous = source_.text(previous);
  if (const Token* earlier = before(previous)) mismatch.before_previous = source_.text(earlier);
  const Token* after = tokens_.get(previous->getTokenIndex() + 1);
  mismatch.comment_follows_previous = after->getType() == Grammar::LINE_COMMENT && !starts_line(after);
  return mismatch;
}

// Stops after the statement's `;` or last `}`, or before the `}` of the block that it is in.
void ErrorStrategy::skip_statement(const Token* first) {
  int depth = 0;
  while (true) {
    const Token* token = tokens_.LT(1);
    if (token->getType() == Token::EOF || starts_declaration(token)) return;
    if (depth == 0 && token->getType() == Grammar::CLOSE_BRACE) return;
    if (depth == 0 && token != first && starts_line(token) && is_any(token, {Grammar::LET, Grammar::VAR})) return;
    tokens_.consume();
    depth += brace_step(token);
    const bool ends = is_any(token, {Grammar::SEMICOLON, Grammar::CLOSE_BRACE}) ||
                      (token == first && token->getType() == Grammar::HASH_COMMENT);
    if (depth == 0 && ends && tokens_.LA(1) != Grammar::ELSE) return;
  }
}

// Stops where a declaration surely starts, or at a word in the first column that is outside all braces.
void ErrorStrategy::skip_declaration(const Token* first) {
  int depth = 0;
  while (true) {
    const Token* token = tokens_.LT(1);
    const bool is_outermost = depth <= 0 && token->getCharPositionInLine() == 0 && is_word(token);
    if (token->getType() == Token::EOF || (token != first && (starts_declaration(token) || is_outermost))) return;
    tokens_.consume();
    depth += brace_step(token);
  }
}

const Token* ErrorStrategy::before(const Token* token) const {
  for (size_t index = token->getTokenIndex(); index > 0; --index) {
    const Token* earlier = tokens_.get(index - 1);
    if (earlier->getChannel() == Token::DEFAULT_CHANNEL) return earlier;
  }
  return nullptr;
}

bool ErrorStrategy::starts_line(const Token* token) const {
  const Token* previous = before(token);
  return !previous || previous->getLine() < token->getLine();
}

bool ErrorStrategy::starts_declaration(const Token* token) const {
  return is_any(token, {Grammar::AT, Grammar::FN, Grammar::IMPORT, Grammar::KERNEL, Grammar::PIPELINE}) &&
         starts_line(token);
}

}  // namespace tile::syntax
