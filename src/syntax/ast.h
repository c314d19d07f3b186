// The syntax tree of a `.tile` file: plain data, with a source range on every node.
//
// A tree that `parse` returns has no holes: a pointer is null only where its comment says so. It is at most
// `max_nesting` deep, so it is safe to walk by recursion.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "support/source.h"

namespace tile::ast {

struct Identifier {
  std::string text;
  SourceRange range;
};

enum class UnaryOp : uint8_t { Negate, Not, Complement };

enum class BinaryOp : uint8_t {
  Multiply,
  Divide,
  Remainder,
  Add,
  Subtract,
  ShiftLeft,
  ShiftRight,
  BitAnd,
  BitXor,
  BitOr,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  And,
  Or,
  Fill,  ///< `??`
};

inline bool is_comparison(BinaryOp op) { return op >= BinaryOp::Equal && op <= BinaryOp::GreaterEqual; }

/// As written in source: "-", "<<", "??".
std::string_view spelling(UnaryOp op);
std::string_view spelling(BinaryOp op);

// Expressions.

struct Expr;
using ExprPtr = std::unique_ptr<Expr>;

/// Never negative: `-1` is a `Unary`.
struct IntLiteral {
  uint64_t value = 0;
};

/// `inf` and `nan` too.
struct FloatLiteral {
  double value = 0;
};

struct BoolLiteral {
  bool value = false;
};

/// With its escapes resolved. The grammar takes one wherever it takes an expression.
struct StringLiteral {
  std::string value;
};

struct NoneLiteral {};

/// A value, function, type (`f32`) or architecture (`sm_80`): the grammar does not tell them apart.
struct Name {
  std::string text;
};

struct Unary {
  UnaryOp op{};
  ExprPtr operand;
};

struct Binary {
  BinaryOp op{};
  SourceRange op_range;
  ExprPtr lhs;
  ExprPtr rhs;
};

/// `value as f32`, `value as out.dtype`.
struct Cast {
  ExprPtr value;
  ExprPtr type;
};

struct Argument {
  std::optional<Identifier> name;
  ExprPtr value;
};

/// `f(x, axis = 1)`. In `t.at(i, j)` and `tl.load(p)` the callee is a `Member`. No positional argument follows a named
/// one.
struct Call {
  ExprPtr callee;
  std::vector<Argument> arguments;
};

/// `base[i, :, none]`, or `base[]`.
struct Index {
  ExprPtr base;
  std::vector<ExprPtr> indices;
};

/// `:`, `lo:hi`, `lo:` or `:hi`; a bound that is left out is null. Only ever one of an `Index`'s indices.
struct Slice {
  ExprPtr lo;
  ExprPtr hi;
};

/// `base.name`
struct Member {
  ExprPtr base;
  Identifier name;
};

/// `[a, b]`
struct List {
  std::vector<ExprPtr> items;
};

/// `(a, b)` or `(a,)`
struct Tuple {
  std::vector<ExprPtr> items;
};

/// `lo..hi`, with a `step` or with null. Only ever the whole of a `LoopAxis`'s range or of an annotation's argument.
struct Range {
  ExprPtr lo;
  ExprPtr hi;
  ExprPtr step;
};

/// Parentheses leave no node, but they are part of the range of what they enclose.
struct Expr {
  SourceRange range;
  std::variant<IntLiteral, FloatLiteral, BoolLiteral, StringLiteral, NoneLiteral, Name, Unary, Binary, Cast, Call,
               Index, Slice, Member, List, Tuple, Range>
      node;

  /// The node if it is a `T`, or null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
};

/// `f32`, `mut strided T[M, 2 * N]` or `*mut f32`.
struct Type {
  enum class Kind : uint8_t { Scalar, Tensor, Pointer };
  Kind kind = Kind::Scalar;
  SourceRange range;
  ExprPtr element;             ///< A `Name`, or a `Member` such as `x.dtype`.
  std::vector<ExprPtr> shape;  ///< Of a tensor.
  bool is_mut = false;         ///< Only a tensor or a pointer.
  bool is_strided = false;     ///< Only a tensor.
};

// Statements.

struct Stmt;

struct Block {
  SourceRange range;
  std::vector<Stmt> statements;
};

/// `let x = e;`, `var x: f32 = e;`, `const C = e;` or `let (a, b) = e;`
struct Let {
  enum class Kind : uint8_t { Let, Var, Const };
  Kind kind = Kind::Let;
  std::vector<Identifier> names;  ///< Exactly one, unless `unpacks`.
  bool unpacks = false;           ///< The names are in parentheses.
  ExprPtr element_type;           ///< Null if there is no `: T`.
  ExprPtr value;
};

/// `target = value;`, or `target += value;` with an `op`. The grammar takes any expression as the target.
struct Assign {
  ExprPtr target;
  std::optional<BinaryOp> op;
  SourceRange op_range;
  ExprPtr value;
};

/// `store(p, v);`. The grammar takes any expression.
struct Evaluate {
  ExprPtr value;
};

/// An `else if` is an `else_block` that holds one `If`.
struct If {
  ExprPtr condition;
  Block then_block;
  std::optional<Block> else_block;
};

struct While {
  ExprPtr condition;
  Block body;
};

/// `i in 0..N` has a `Range`, and `i in tiles(N, B)` a `Call`. The grammar takes any other expression too.
struct LoopAxis {
  Identifier variable;
  ExprPtr range;
};

struct For {
  bool is_const = false;
  LoopAxis axis;
  Block body;
};

/// The grammar takes it, and `Temp`, wherever it takes a statement.
struct Grid {
  std::vector<LoopAxis> axes;
};

/// `temp h: f16[M, N];`
struct Temp {
  Identifier name;
  Type type;
};

struct Return {
  ExprPtr value;  ///< Null in `return;`.
};

struct Break {};
struct Continue {};

struct Stmt {
  SourceRange range;
  std::variant<Let, Assign, Evaluate, If, While, For, Grid, Temp, Return, Break, Continue> node;

  /// The node if it is a `T`, or null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
};

// Declarations.

/// `@autotune(BM = [128, 64])`, or `@precise` with no arguments. The name is without its `@`.
struct Annotation {
  SourceRange range;
  Identifier name;
  std::vector<Argument> arguments;
};

/// `T`, `const B = 4` or `fn Act`, between `<` and `>`.
struct Generic {
  enum class Kind : uint8_t { Type, Const, Fn };
  Kind kind = Kind::Type;
  Identifier name;
  ExprPtr default_value;  ///< May be null.
};

struct Param {
  Identifier name;
  bool is_optional = false;  ///< `bias?: f16[N]`
  std::optional<Type> type;  ///< Always there in a kernel or a pipeline.
  ExprPtr default_value;     ///< Only a `fn`'s can be other than null.
};

/// A `fn`, a `kernel` or a `pipeline`.
struct Function {
  enum class Kind : uint8_t { Fn, Kernel, Pipeline };
  Kind kind = Kind::Fn;
  SourceRange range;  ///< From its keyword to its closing brace.
  std::string doc;    ///< The `///` lines before it, each without its slashes and one space, joined by "\n".
  std::vector<Annotation> annotations;
  Identifier name;
  std::vector<Generic> generics;  ///< None in a `fn`.
  std::vector<Param> params;
  std::vector<ExprPtr> results;  ///< The element types after a `fn`'s `->`: none, one, or one for each part of a tuple.
  Block body;
};

/// `import std.nn;` has the path {"std", "nn"}.
struct Import {
  SourceRange range;
  std::vector<Identifier> path;
};

/// A `const` outside any function.
struct Constant {
  SourceRange range;
  Identifier name;
  ExprPtr element_type;  ///< Null if there is no `: T`.
  ExprPtr value;
};

/// Each list is in source order.
struct File {
  FileId id;
  std::vector<Import> imports;
  std::vector<Constant> constants;
  std::vector<Function> functions;
};

}  // namespace tile::ast
