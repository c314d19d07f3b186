// Hands each statement and declaration to the AST's builder once it is parsed, and frees its parse tree.
#pragma once

#include <vector>

#include "syntax/build_ast.h"

namespace tile::syntax {

/// ANTLR frees a parser's nodes only all together, so each piece is parsed with a list of nodes of its own.
class Harvester final : public antlr4::tree::ParseTreeListener {
 public:
  /// Nothing more is built once `syntax_errors` has one.
  Harvester(Grammar& parser, PiecewiseBuilder& builder, const Diagnostics& syntax_errors);
  ~Harvester() override;
  Harvester(const Harvester&) = delete;
  Harvester& operator=(const Harvester&) = delete;

  /// Takes the pieces that have ended. Throws `TooDeep`, which the parser does not allow at the end of a rule.
  void harvest();

 private:
  struct Piece {
    antlr4::ParserRuleContext* tree = nullptr;
    int depth = 0;
    antlr4::tree::ParseTreeTracker nodes;
  };

  void enterEveryRule(antlr4::ParserRuleContext* tree) override;
  void exitEveryRule(antlr4::ParserRuleContext* tree) override;
  void visitTerminal(antlr4::tree::TerminalNode* /*node*/) override {}
  void visitErrorNode(antlr4::tree::ErrorNode* /*node*/) override {}

  Grammar& parser_;
  PiecewiseBuilder& builder_;
  const Diagnostics& syntax_errors_;
  std::vector<antlr4::tree::ParseTreeTracker> outer_nodes_;  ///< One for each piece that is open.
  std::vector<Piece> ended_;
  int depth_ = 0;
};

}  // namespace tile::syntax
