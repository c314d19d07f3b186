// Reports syntax errors, and resumes parsing at the next statement or declaration.
#pragma once

#include <string>

#include "support/diagnostics.h"
#include "syntax/hints.h"
#include "syntax/source_stream.h"

namespace tile::syntax {

/// Ends a parse that has reported more errors than anybody will read.
struct TooManyErrors {};

/// ANTLR's own recovery guesses at single tokens, and each wrong guess brings more errors. This one gives up the whole
/// statement, unless all that is missing is the `;` at the end of a line.
class ErrorStrategy final : public antlr4::DefaultErrorStrategy {
 public:
  ErrorStrategy(const SourceStream& source, antlr4::TokenStream& tokens, Diagnostics& diagnostics)
      : source_(source), tokens_(tokens), diagnostics_(diagnostics) {}

  void sync(antlr4::Parser* parser) override;
  antlr4::Token* recoverInline(antlr4::Parser* parser) override;
  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override;
  void recover(antlr4::Parser* parser, std::exception_ptr error) override;

 private:
  void report(antlr4::Parser& parser, const antlr4::Token* found, std::string expected);
  Diagnostic diagnose(antlr4::Parser& parser, const antlr4::Token* found, std::string expected) const;
  Mismatch mismatch_at(const antlr4::Token* found, std::string expected) const;

  void skip_statement(const antlr4::Token* first);
  void skip_declaration(const antlr4::Token* first);

  /// The token that the parser saw before this one, or null.
  const antlr4::Token* before(const antlr4::Token* token) const;
  bool starts_line(const antlr4::Token* token) const;
  bool starts_declaration(const antlr4::Token* token) const;

  const SourceStream& source_;
  antlr4::TokenStream& tokens_;
  Diagnostics& diagnostics_;
  const antlr4::Token* last_found_ = nullptr;
  size_t last_line_ = 0;
};

}  // namespace tile::syntax
