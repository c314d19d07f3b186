// Walks the syntax tree once for one choice of constants: it checks each construct, inlines calls, and emits the IR.
//
// The class only walks. What an operation means is in the free functions that it calls, which know nothing of syntax.
// Its parts are in evaluator.cpp, names.cpp, expressions.cpp, calls.cpp, statements.cpp and control_flow.cpp.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sema/arguments.h"
#include "sema/arithmetic.h"
#include "sema/emitter.h"
#include "sema/indexing.h"
#include "sema/modules.h"
#include "sema/probe.h"
#include "sema/ranges.h"
#include "sema/scope.h"
#include "sema/variables.h"
#include "syntax/ast.h"

namespace tile::sema {

struct Context {
  const Sources& sources;
  Diagnostics& diagnostics;
  int sm = 0;
  Probe* probe = nullptr;
};

class Evaluator {
 public:
  /// Is offered each of a pipeline's own statements first, and gives true if it dealt with it.
  using StatementHook = std::function<bool(const ast::Stmt&)>;

  /// One of the run-time `if`s around the current statement.
  struct Condition {
    Block value;
    bool holds = true;  ///< False in the `else`.
  };

  Evaluator(const Context& context, const Module& module);

  Emitter& emitter() { return e_; }
  Scope& scope() { return scope_; }
  Tiles& tiles() { return tiles_; }
  int sm() const { return sm_; }
  bool has_grid() const { return has_grid_; }
  std::vector<Condition> conditions() const;

  /// Runs `action`. If it fails, undoes what it left half done and gives false.
  template <class Action>
  bool attempt(const Action& action) {
    const Checkpoint before = checkpoint();
    try {
      action();
      return true;
    } catch (const Failure&) {
      roll_back(before);
      return false;
    }
  }

  bool has_failed() const { return failures_ > 0; }

  /// Throws `Failure` if an attempt has failed.
  void stop_if_failed() const;

  Value evaluate(const ast::Expr& expr);

  /// Gives `convert(emitter, value of expr, extra...)`, and has it report any error at the expression.
  template <class Convert, class... Extra>
  auto evaluate_as(const ast::Expr& expr, Convert convert, const Extra&... extra) {
    const Value value = evaluate(expr);
    const Scoped at(e_.at, expr.range);
    return convert(e_, value, extra...);
  }

  DType evaluate_type(const ast::Expr& expr);
  Subscripts evaluate_subscripts(const ast::Index& index);
  std::vector<Argument> evaluate_arguments(const std::vector<ast::Argument>& arguments, bool first_is_place = false);

  /// Whether the name is a local one or a `const`. Any other name in an extent declares a dimension.
  bool names_a_value(std::string_view name);

  /// The value of a `const` at file level, which is `Poison` if it has an error.
  const Value& constant_value(const Definition& definition);

  /// Calls the `combine` of a reduction or scan, on scalars that are all present.
  Value combine(const Function& function, std::span<const Argument> arguments);

  void run_kernel(const ast::Block& body);
  void run_pipeline(const ast::Block& body, StatementHook hook);

  std::string_view unknown_name_hint;  ///< Offered when there is no better one.

 private:
  /// A construct that control can leave early, or that stands between a jump and its target.
  ///
  /// A jump that always happens needs no op: the walk just skips to the end of its target. So an inlined function or a
  /// `for const` becomes a `scope` only once a jump that depends on a run-time value has `taken` it.
  struct Exit {
    enum class Kind : uint8_t { Kernel, Function, Unrolled, UnrolledTrip, Loop, Branch };
    Kind kind = Kind::Kernel;
    int label = 0;
    bool taken = false;
    Condition condition;                 ///< Of a branch.
    const Definition* callee = nullptr;  ///< Of a function, as are the rest.
    std::vector<const Definition*> function_arguments;
    std::vector<ReturnSite> returns;
    ir::Region region;  ///< Once it is closed.
  };

  /// How control leaves a statement.
  struct Flow {
    bool ends = false;               ///< The next statement is not reached.
    std::optional<size_t> skips_to;  ///< The exit that a jump without an op is on its way to.
  };

  struct Checkpoint {
    Scope::Mark names;
    size_t exits = 0;
    size_t calls = 0;
    size_t regions = 0;
  };

  // evaluator.cpp
  Checkpoint checkpoint() const;
  void roll_back(const Checkpoint& to);
  Scoped<int> descend();

  // names.cpp
  void bind(const ast::Identifier& name, Value value);
  void show_probe(SourceRange range, const Value& bound);
  Value look_up(std::string_view name);
  std::optional<Value> predefined(std::string_view name) const;
  Value use(const Value& bound);
  Function evaluate_callee(const ast::Expr& callee);
  [[noreturn]] void reject_name(std::string_view name);
  void reject_package(const ast::Member& member);

  // expressions.cpp
  Value evaluate_place(const ast::Expr& expr);
  Value evaluate_tuple(const std::vector<ast::ExprPtr>& items);
  Value evaluate_member(const ast::Member& member);
  Term evaluate_term(const ast::Expr& expr);
  Value apply_operator(ast::BinaryOp op, const Term& left, const ast::Expr& right, SourceRange range);

  // calls.cpp
  Value evaluate_call(const ast::Call& call);
  Place evaluate_at(const ast::Member& member, const std::vector<ast::Argument>& arguments);
  Value call_function(const Function& function, std::span<const Argument> arguments);
  Value inline_call(const Definition& callee, std::span<const Argument> arguments);
  void enter_function(const Definition& callee, std::span<const Argument> arguments);
  Value constrain(const ast::Type& type, const Value& value);
  void constrain_shape(const ast::Type& type, const Value& value);
  Value function_result(const ast::Function& function, const Flow& flow);
  Flow run_return(const ast::Return& statement);

  // statements.cpp
  Flow run_block(std::span<const ast::Stmt> statements);
  Flow run_statement(const ast::Stmt& statement);
  void recover_from(const ast::Stmt& statement);
  void run_let(const ast::Let& let);
  void declare(const ast::Let& let, const ast::Identifier& name, Value value);
  Value checked_constant(Value value, const ast::Expr* element_type);
  void run_assign(const ast::Assign& assign);
  void assign_to(const ast::Expr& target, const std::function<Value(const std::function<Value()>&)>& compute);
  void run_expression(const ast::Expr& expr);

  // control_flow.cpp
  void open_exit(Exit::Kind kind);
  Exit close_exit();
  Flow settle(Exit exit, Flow flow);
  bool is_certain(size_t target) const;
  Flow jump(size_t target, ir::OpKind kind);
  Flow run_jump(ir::OpKind kind);
  Flow run_if(const ast::If& statement);
  Flow run_while(const ast::While& statement);
  Flow run_for(const ast::For& statement);
  Flow run_unrolled(const ast::For& statement);
  void run_grid(const ast::Grid& grid);
  Range evaluate_range(const ast::Expr& expr);

  Emitter e_;
  Scope scope_;
  Tiles tiles_{e_};
  const Module* module_;
  int sm_;
  Probe* probe_;
  std::vector<Exit> exits_;
  StatementHook hook_;
  bool has_grid_ = false;
  bool is_combining_ = false;
  int labels_ = 0;
  int depth_ = 0;
  int failures_ = 0;
  size_t steps_ = 0;
};

}  // namespace tile::sema
