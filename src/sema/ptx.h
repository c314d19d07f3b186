// `@ptx`: an instruction that replaces a function's body on a GPU.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sema/emitter.h"
#include "syntax/ast.h"

namespace tile::sema {

class Evaluator;

struct PtxForm {
  std::string text;
  int sm = 0;  ///< The first architecture that uses it.
};

/// Checks a `fn`'s annotations, and gives its instructions, newest architecture first.
std::vector<PtxForm> read_ptx_forms(Evaluator& evaluator, const ast::Function& function);

/// The result of a call: the body's `result`, marked with the instruction for `sm` if there is one.
Value apply_ptx(Emitter& e, std::span<const PtxForm> forms, int sm, const Value& result, std::vector<Value> arguments);

}  // namespace tile::sema
