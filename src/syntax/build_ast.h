// Turns the ANTLR parse tree into the AST, a statement at a time, since the tree is several times larger.
#pragma once

#include <memory>

#include "support/diagnostics.h"
#include "syntax/ast.h"
#include "syntax/source_stream.h"

namespace tile::syntax {

/// Takes trees that parsed without error, in the order in which they end, and never looks at one again. Throws
/// `TooDeep`.
class PiecewiseBuilder {
 public:
  virtual ~PiecewiseBuilder() = default;

  /// `depth` counts the blocks, and the links of `else if`, around it.
  virtual void add(Grammar::StatementContext* tree, int depth) = 0;
  virtual void add(Grammar::DeclarationContext* tree) = 0;
};

/// It fills `file`, and reports what the grammar takes but the language does not.
std::unique_ptr<PiecewiseBuilder> ast_builder(antlr4::TokenStream& tokens, const SourceStream& source, ast::File& file,
                                              std::vector<Diagnostic>& errors);

}  // namespace tile::syntax
