// The words of the plan table, which its writer and its reader share.
#pragma once

#include <string_view>
#include <utility>

#include "tile/core/kernel_call.h"
#include "tile/core/signature.h"

namespace tile::plan {

struct Operator {
  ExprOp op;
  std::string_view spelling;
  int precedence = 0;  ///< Higher binds tighter. With 0 it is written as a call.
};

// clang-format off
inline constexpr Operator operators[] = {
    {ExprOp::Float, "float"}, {ExprOp::Stride, "stride"}, {ExprOp::Address, "address"}, {ExprOp::Given, "given"},
    {ExprOp::Neg, "neg"}, {ExprOp::Not, "not"}, {ExprOp::BitNot, "invert"}, {ExprOp::Abs, "abs"},
    {ExprOp::NextPow2, "next_pow2"}, {ExprOp::Convert, "convert"}, {ExprOp::CeilDiv, "cdiv"}, {ExprOp::Min, "min"},
    {ExprOp::Max, "max"}, {ExprOp::Where, "where"}, {ExprOp::Multiprocessors, "multiprocessors"},
    {ExprOp::Mul, "*", 9}, {ExprOp::Div, "/", 9}, {ExprOp::Mod, "%", 9}, {ExprOp::Add, "+", 8}, {ExprOp::Sub, "-", 8},
    {ExprOp::Shl, "<<", 7}, {ExprOp::Shr, ">>", 7}, {ExprOp::BitAnd, "&", 6}, {ExprOp::BitXor, "^", 5},
    {ExprOp::BitOr, "|", 4}, {ExprOp::Eq, "==", 3}, {ExprOp::Ne, "!=", 3}, {ExprOp::Lt, "<", 3}, {ExprOp::Le, "<=", 3},
    {ExprOp::Gt, ">", 3}, {ExprOp::Ge, ">=", 3}, {ExprOp::And, "&&", 2}, {ExprOp::Or, "||", 1},
};
// clang-format on

/// In the order of the enumerators.
inline constexpr std::string_view param_kinds[] = {"scalar", "tensor", "pointer"};
inline constexpr std::string_view kernel_arg_kinds[] = {"pointer", "scalar",        "i32",
                                                        "i64",     "first_program", "tensor_map"};

inline constexpr std::pair<std::string_view, bool Param::*> param_flags[] = {
    {"mut", &Param::is_mut}, {"optional", &Param::optional}, {"strided", &Param::strided}, {"zeroed", &Param::zeroed}};

/// Added to a name that an earlier one in its scope already has.
inline constexpr char name_suffix = '\'';

}  // namespace tile::plan
