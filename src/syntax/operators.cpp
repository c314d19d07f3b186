#include "syntax/operators.h"

#include <algorithm>
#include <array>

#include "support/check.h"

namespace tile::ast {
namespace {

// In the order of the enumerators.
constexpr auto unary_spellings = std::to_array<std::string_view>({"-", "!", "~"});
constexpr auto binary_spellings = std::to_array<std::string_view>(
    {"*", "/", "%", "+", "-", "<<", ">>", "&", "^", "|", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "??"});
static_assert(binary_spellings.size() == static_cast<size_t>(BinaryOp::Fill) + 1);

template <class Op, class Spellings>
Op find_op(const Spellings& spellings, std::string_view text) {
  const auto found = std::find(spellings.begin(), spellings.end(), text);
  TILE_CHECK(found != spellings.end(), "the grammar has an operator `{}` that the syntax tree lacks", text);
  return static_cast<Op>(found - spellings.begin());
}

}  // namespace

std::string_view spelling(UnaryOp op) { return unary_spellings.at(static_cast<size_t>(op)); }
std::string_view spelling(BinaryOp op) { return binary_spellings.at(static_cast<size_t>(op)); }

UnaryOp unary_op(std::string_view text) { return find_op<UnaryOp>(unary_spellings, text); }
BinaryOp binary_op(std::string_view text) { return find_op<BinaryOp>(binary_spellings, text); }

}  // namespace tile::ast
