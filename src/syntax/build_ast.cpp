#include "syntax/build_ast.h"

#include <fmt/core.h>

#include <limits>
#include <unordered_map>

#include "support/check.h"
#include "syntax/literals.h"
#include "syntax/operators.h"

namespace tile::syntax {
namespace {

using antlr4::ParserRuleContext;
using antlr4::Token;
using ast::ExprPtr;

/// The binary operator at the top of `tree`, unless parentheses hide it.
Token* top_operator(Grammar::ExpressionContext* tree) {
  if (tree->op) return tree->op;
  auto* arithmetic = dynamic_cast<Grammar::ArithmeticContext*>(tree->term());
  return arithmetic ? arithmetic->op : nullptr;
}

/// Each `build` takes one rule of the grammar.
class AstBuilder final : public PiecewiseBuilder {
 public:
  AstBuilder(antlr4::TokenStream& tokens, const SourceStream& source, ast::File& file, std::vector<Diagnostic>& errors)
      : tokens_(tokens), source_(source), file_(file), errors_(errors) {}

  void add(Grammar::StatementContext* tree, int depth) override {
    depth_ = depth;
    ast::Stmt statement = build(tree);
    blocks_[tree->parent].push_back(std::move(statement));
  }

  void add(Grammar::DeclarationContext* tree) override;

 private:
  /// Counts one level of nesting for as long as it lives.
  class Level {
   public:
    Level(AstBuilder& builder, const Token* token) : depth_(builder.depth_) {
      if (++depth_ > max_nesting) throw TooDeep{builder.source_.range(token)};
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --depth_; }

   private:
    int& depth_;
  };

  template <class Rule>
  auto build_all(const std::vector<Rule*>& trees) {
    std::vector<decltype(build(trees[0]))> nodes;
    nodes.reserve(trees.size());
    for (Rule* tree : trees) nodes.push_back(build(tree));
    return nodes;
  }

  /// Null for a part that was left out.
  template <class Rule>
  ExprPtr build_if(Rule* tree) {
    return tree ? build(tree) : nullptr;
  }

  template <class Part>
  void error(const Part* part, const std::string& message, const std::string& fix = {}) {
    errors_.push_back({.range = source_.range(part), .message = message, .fix = fix});
  }

  // Declarations.

  ast::Identifier build(Grammar::NameContext* tree) { return {std::string(source_.text(tree)), source_.range(tree)}; }

  ast::Function build(Grammar::DeclarationContext* tree) {
    ast::Function function = tree->entry() ? build(tree->entry()) : build(tree->function());
    function.annotations = build_all(tree->annotation());
    function.doc = doc_comment(tree);
    return function;
  }

  ast::Function build(Grammar::FunctionContext* tree) {
    ast::Function function{.kind = ast::Function::Kind::Fn, .range = source_.range(tree), .name = build(tree->name())};
    function.params = build_all(tree->functionParameter());
    if (auto* results = tree->results()) function.results = build_all(results->elementType());
    function.body = build(tree->block());
    return function;
  }

  ast::Function build(Grammar::EntryContext* tree) {
    return {.kind = tree->KERNEL() ? ast::Function::Kind::Kernel : ast::Function::Kind::Pipeline,
            .range = source_.range(tree),
            .name = build(tree->name()),
            .generics = build_all(tree->generic()),
            .params = build_all(tree->parameter()),
            .body = build(tree->block())};
  }

  /// The `///` lines before a declaration's keyword, on either side of its annotations.
  std::string doc_comment(Grammar::DeclarationContext* tree) {
    size_t first = tree->start->getTokenIndex();
    while (first > 0 && tokens_.get(first - 1)->getChannel() == Token::HIDDEN_CHANNEL) --first;
    const size_t line_of_earlier_code = first > 0 ? tokens_.get(first - 1)->getLine() : 0;
    const Token* keyword = tree->entry() ? tree->entry()->start : tree->function()->start;

    std::string doc;
    for (size_t index = first; index < keyword->getTokenIndex(); ++index) {
      const Token* token = tokens_.get(index);
      if (token->getType() != Grammar::DOC_COMMENT || token->getLine() == line_of_earlier_code) continue;
      std::string_view line = source_.text(token);
      line = line.substr(0, line.find_last_not_of(" \t") + 1);
      doc.append(line.substr(line.starts_with("/// ") ? 4 : 3)).push_back('\n');
    }
    if (!doc.empty()) doc.pop_back();
    return doc;
  }

  ast::Annotation build(Grammar::AnnotationContext* tree) {
    return {source_.range(tree), build(tree->name()), build_all(tree->annotationArgument())};
  }

  ast::Argument build(Grammar::AnnotationArgumentContext* tree) { return argument(tree->name(), build(tree->range())); }

  ast::Generic build(Grammar::GenericContext* tree) {
    ast::Generic generic{.name = build(tree->name()), .default_value = build_if(tree->term())};
    if (tree->kind) generic.kind = tree->FN() ? ast::Generic::Kind::Fn : ast::Generic::Kind::Const;
    return generic;
  }

  ast::Param build(Grammar::ParameterContext* tree) {
    return {.name = build(tree->name()), .is_optional = tree->optional != nullptr, .type = build(tree->type())};
  }

  ast::Param build(Grammar::FunctionParameterContext* tree) {
    ast::Param param{.name = build(tree->name()), .is_optional = tree->optional != nullptr};
    if (tree->type()) param.type = build(tree->type());
    param.default_value = build_if(tree->expression());
    return param;
  }

  ast::Type build(Grammar::TypeContext* tree) {
    ast::Type type{
        .range = source_.range(tree), .element = build(tree->elementType()), .shape = build_all(tree->expression())};
    if (tree->tensor) type.kind = ast::Type::Kind::Tensor;
    if (tree->pointer) type.kind = ast::Type::Kind::Pointer;
    for (const Token* qualifier : tree->qualifiers) {
      const std::string_view word = source_.text(qualifier);
      bool& flag = qualifier->getType() == Grammar::MUT ? type.is_mut : type.is_strided;
      if (std::exchange(flag, true)) {
        error(qualifier, fmt::format("`{}` is written twice", word));
      } else if (type.kind == ast::Type::Kind::Scalar) {
        error(qualifier, fmt::format("a scalar cannot be `{}`", word),
              fmt::format("a tensor has a shape, as in `{0}[N]`, or `{0}[]` for one value", source_.text(tree)));
      }
    }
    return type;
  }

  ExprPtr build(Grammar::ElementTypeContext* tree) {
    ExprPtr type;
    int links = 0;
    for (auto* name : tree->name()) {
      if (depth_ + ++links > max_nesting) throw TooDeep{source_.range(name)};
      type = type ? make(tree, ast::Member{std::move(type), build(name)}) : make(name, ast::Name{build(name).text});
    }
    return type;
  }

  // Statements.

  ast::Block build(Grammar::BlockContext* tree) {
    const Level level(*this, tree->start);
    ast::Block block{source_.range(tree), std::move(blocks_[tree])};
    blocks_.erase(tree);
    return block;
  }

  ast::Stmt build(Grammar::StatementContext* tree) {
    const SourceRange range = source_.range(tree);
    if (auto* binding = tree->binding()) return {range, build(binding)};
    if (auto* effect = tree->effect()) return build(effect);
    if (auto* conditional = tree->conditional()) return {range, build(conditional)};
    if (auto* loop = tree->whileLoop()) return {range, ast::While{build(loop->expression()), build(loop->block())}};
    if (auto* loop = tree->forLoop()) {
      return {range, ast::For{loop->CONST() != nullptr, build(loop->axis()), build(loop->block())}};
    }
    if (auto* grid = tree->grid()) return {range, ast::Grid{build_all(grid->axis())}};
    if (auto* temp = tree->temporary()) return {range, ast::Temp{build(temp->name()), build(temp->type())}};
    if (tree->jump()->BREAK()) return {range, ast::Break{}};
    if (tree->jump()->CONTINUE()) return {range, ast::Continue{}};
    return {range, ast::Return{build_if(tree->jump()->expression())}};
  }

  ast::Let build(Grammar::BindingContext* tree) {
    ast::Let let{.names = build_all(tree->name()),
                 .unpacks = tree->unpacks != nullptr,
                 .element_type = build_if(tree->elementType()),
                 .value = build(tree->expression())};
    if (!tree->LET()) let.kind = tree->VAR() ? ast::Let::Kind::Var : ast::Let::Kind::Const;
    return let;
  }

  ast::Stmt build(Grammar::EffectContext* tree) {
    if (!tree->op) return {source_.range(tree), ast::Evaluate{build(tree->expression(0))}};
    ast::Assign assign{
        .target = build(tree->expression(0)), .op_range = source_.range(tree->op), .value = build(tree->expression(1))};
    const std::string_view op = source_.text(tree->op);
    if (op != "=") assign.op = ast::binary_op(op.substr(0, op.size() - 1));
    return {source_.range(tree), std::move(assign)};
  }

  ast::If build(Grammar::ConditionalContext* tree) {
    ast::If branch{.condition = build(tree->expression()), .then_block = build(tree->block(0))};
    if (auto* next = tree->conditional()) {
      const Level level(*this, next->start);
      ast::Block chain{.range = source_.range(next)};
      chain.statements.push_back({chain.range, build(next)});
      branch.else_block = std::move(chain);
    } else if (tree->ELSE()) {
      branch.else_block = build(tree->block(1));
    }
    return branch;
  }

  ast::LoopAxis build(Grammar::AxisContext* tree) { return {build(tree->name()), build(tree->range())}; }

  // Expressions.

  template <class Node>
  ExprPtr make(const ParserRuleContext* tree, Node node) {
    return std::make_unique<ast::Expr>(ast::Expr{source_.range(tree), std::move(node)});
  }

  ExprPtr build(Grammar::RangeContext* tree) {
    if (!tree->expression(1)) return build(tree->expression(0));
    return make(tree,
                ast::Range{build(tree->expression(0)), build(tree->expression(1)), build_if(tree->expression(2))});
  }

  ExprPtr build(Grammar::ExpressionContext* tree) {
    if (!tree->op) return build(tree->term());
    const Level level(*this, tree->op);
    check_grouping(tree);
    return binary(tree, tree->expression());
  }

  template <class Rule, class Operand>
  ExprPtr binary(Rule* tree, const std::vector<Operand*>& operands) {
    return make(tree,
                ast::Binary{binary_op(tree->op), source_.range(tree->op), build(operands[0]), build(operands[1])});
  }

  ast::BinaryOp binary_op(const Token* token) const { return ast::binary_op(source_.text(token)); }

  void check_grouping(Grammar::ExpressionContext* tree) {
    const ast::BinaryOp op = binary_op(tree->op);
    for (auto* operand : tree->expression()) {
      const Token* inner_token = top_operator(operand);
      if (!inner_token) continue;
      const ast::BinaryOp inner = binary_op(inner_token);
      if (is_comparison(op) && is_comparison(inner)) {
        error(tree->op, "comparisons do not chain",
              fmt::format("write `a {} b && b {} c`, or add parentheses to compare a result", ast::spelling(inner),
                          ast::spelling(op)));
      } else if (op == ast::BinaryOp::Fill && inner != op) {
        error(tree->op, fmt::format("`??` needs parentheses beside `{}`", ast::spelling(inner)),
              fmt::format("`(a {0} b) ?? c` fills the result, and `a {0} (b ?? c)` one operand", ast::spelling(inner)));
      }
    }
  }

  ExprPtr build(Grammar::TermContext* tree) {
    if (auto* name = dynamic_cast<Grammar::ReferenceContext*>(tree)) {
      return make(tree, ast::Name{std::string(source_.text(name))});
    }
    if (auto* literal = dynamic_cast<Grammar::LiteralContext*>(tree)) return build(literal);

    const Level level(*this, tree->start);
    if (auto* arithmetic = dynamic_cast<Grammar::ArithmeticContext*>(tree))
      return binary(arithmetic, arithmetic->term());
    if (auto* call = dynamic_cast<Grammar::CallContext*>(tree)) return build(call);
    if (auto* group = dynamic_cast<Grammar::GroupContext*>(tree)) return build(group);
    if (auto* index = dynamic_cast<Grammar::IndexContext*>(tree)) {
      return make(tree, ast::Index{build(index->term()), build_all(index->subscript())});
    }
    if (auto* member = dynamic_cast<Grammar::MemberContext*>(tree)) {
      return make(tree, ast::Member{build(member->term()), build(member->name())});
    }
    if (auto* unary = dynamic_cast<Grammar::UnaryContext*>(tree)) {
      return make(tree, ast::Unary{ast::unary_op(source_.text(unary->op)), build(unary->term())});
    }
    if (auto* cast = dynamic_cast<Grammar::CastContext*>(tree)) {
      return make(tree, ast::Cast{build(cast->term(0)), build(cast->term(1))});
    }
    auto* list = dynamic_cast<Grammar::ListContext*>(tree);
    TILE_CHECK(list, "the grammar has a term `{}` that the syntax tree lacks", source_.text(tree));
    return make(tree, ast::List{build_all(list->expression())});
  }

  ExprPtr build(Grammar::LiteralContext* tree) {
    const std::string_view text = source_.text(tree);
    switch (tree->start->getType()) {
      case Grammar::INTEGER:
        return literal<ast::IntLiteral>(tree, integer_value(text), "this integer does not fit in 64 bits");
      case Grammar::FLOAT:
        return literal<ast::FloatLiteral>(tree, float_value(text), "this number is outside the range of `f64`");
      case Grammar::STRING:
        return literal<ast::StringLiteral>(tree, string_value(text),
                                           R"(this string has an escape other than `\n`, `\t`, `\"` and `\\`)");
      case Grammar::INF: return make(tree, ast::FloatLiteral{std::numeric_limits<double>::infinity()});
      case Grammar::NAN_: return make(tree, ast::FloatLiteral{std::numeric_limits<double>::quiet_NaN()});
      case Grammar::NONE: return make(tree, ast::NoneLiteral{});
      default: return make(tree, ast::BoolLiteral{text == "true"});
    }
  }

  template <class Node, class Value>
  ExprPtr literal(Grammar::LiteralContext* tree, const std::optional<Value>& value, const char* complaint) {
    if (!value) error(tree, complaint);
    return make(tree, Node{value.value_or(Value{})});
  }

  ExprPtr build(Grammar::GroupContext* tree) {
    if (tree->COMMA(0)) return make(tree, ast::Tuple{build_all(tree->expression())});
    ExprPtr inner = build(tree->expression(0));
    inner->range = source_.range(tree);
    return inner;
  }

  ExprPtr build(Grammar::CallContext* tree) {
    ast::Call call{.callee = build(tree->term())};
    for (auto* given : tree->argument()) {
      if (!given->name() && !call.arguments.empty() && call.arguments.back().name) {
        error(given, "an argument without a name cannot follow a named one");
      }
      call.arguments.push_back(argument(given->name(), build(given->expression())));
    }
    return make(tree, std::move(call));
  }

  ast::Argument argument(Grammar::NameContext* name, ExprPtr value) {
    return {name ? std::optional(build(name)) : std::nullopt, std::move(value)};
  }

  ExprPtr build(Grammar::SubscriptContext* tree) {
    if (!tree->colon) return build(tree->lo);
    const Level level(*this, tree->colon);
    return make(tree, ast::Slice{build_if(tree->lo), build_if(tree->hi)});
  }

  antlr4::TokenStream& tokens_;
  const SourceStream& source_;
  ast::File& file_;
  std::vector<Diagnostic>& errors_;
  std::unordered_map<const antlr4::tree::ParseTree*, std::vector<ast::Stmt>> blocks_;  ///< Those not yet taken.
  int depth_ = 0;
};

void AstBuilder::add(Grammar::DeclarationContext* tree) {
  depth_ = 0;
  if (auto* import = tree->importDeclaration()) {
    file_.imports.push_back({source_.range(import), build_all(import->name())});
  } else if (auto* constant = tree->constDeclaration()) {
    file_.constants.push_back({source_.range(constant), build(constant->name()), build_if(constant->elementType()),
                               build(constant->expression())});
  } else {
    file_.functions.push_back(build(tree));
  }
}

}  // namespace

std::unique_ptr<PiecewiseBuilder> ast_builder(antlr4::TokenStream& tokens, const SourceStream& source, ast::File& file,
                                              std::vector<Diagnostic>& errors) {
  return std::make_unique<AstBuilder>(tokens, source, file, errors);
}

}  // namespace tile::syntax
