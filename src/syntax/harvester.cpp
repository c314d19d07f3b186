#include "syntax/harvester.h"

#include <utility>

namespace tile::syntax {
namespace {

using antlr4::ParserRuleContext;

bool is_piece(size_t rule) { return rule == Grammar::RuleStatement || rule == Grammar::RuleDeclaration; }

bool nests(const ParserRuleContext* tree, size_t rule) {
  return rule == Grammar::RuleBlock ||
         (rule == Grammar::RuleConditional && static_cast<ParserRuleContext*>(tree->parent)->getRuleIndex() == rule);
}

}  // namespace

Harvester::Harvester(Grammar& parser, PiecewiseBuilder& builder, const Diagnostics& syntax_errors)
    : parser_(parser), builder_(builder), syntax_errors_(syntax_errors) {
  parser_.addParseListener(this);
}

Harvester::~Harvester() {
  parser_.removeParseListeners();
  for (Piece& piece : ended_) piece.nodes.reset();
  for (antlr4::tree::ParseTreeTracker& nodes : outer_nodes_) nodes.reset();
}

void Harvester::harvest() {
  for (Piece& piece : ended_) {
    if (!syntax_errors_.has_errors()) {
      if (piece.tree->getRuleIndex() == Grammar::RuleStatement) {
        builder_.add(static_cast<Grammar::StatementContext*>(piece.tree), piece.depth);
      } else {
        builder_.add(static_cast<Grammar::DeclarationContext*>(piece.tree));
      }
    }
    piece.tree->children = std::vector<antlr4::tree::ParseTree*>();
    piece.nodes.reset();
  }
  ended_.clear();
}

void Harvester::enterEveryRule(ParserRuleContext* tree) {
  const size_t rule = tree->getRuleIndex();
  if (nests(tree, rule)) ++depth_;
  if (!is_piece(rule)) return;
  outer_nodes_.push_back(std::exchange(parser_.getTreeTracker(), {}));
  harvest();
}

void Harvester::exitEveryRule(ParserRuleContext* tree) {
  const size_t rule = tree->getRuleIndex();
  if (nests(tree, rule)) --depth_;
  if (!is_piece(rule)) return;
  ended_.push_back({tree, depth_, std::exchange(parser_.getTreeTracker(), std::move(outer_nodes_.back()))});
  outer_nodes_.pop_back();
}

}  // namespace tile::syntax
