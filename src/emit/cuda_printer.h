// Spells thread IR as CUDA C++. Decides nothing.
#pragma once

#include <string>

#include "lower/thread_ir.h"

namespace tile::emit {

/// A function's body, indented by two spaces, without its braces.
std::string print_statements(const lower::Statements& statements);

}  // namespace tile::emit
