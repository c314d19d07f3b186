// Spells one elementwise op on one lane.
#pragma once

#include "lower/code.h"
#include "passes/facts.h"

namespace tile::lower {

/// The code may be an int where the op gives an i64 that is known to fit in one.
Code lane_code(const ir::Kernel& kernel, const passes::Facts& facts, const ir::Op& op, std::vector<Code> operands);

/// An op with no known ranges, such as the step of a reduction.
Code lane_code(ir::OpKind kind, std::vector<Code> operands, bool precise);

Code cast_code(const Code& value, DType to);

/// The type that holds `value` in generated code: int for an i64 that always fits.
DType held_type(const ir::Kernel& kernel, const passes::Facts& facts, ir::ValueId value);

}  // namespace tile::lower
