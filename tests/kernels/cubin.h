// Reads a kernel's machine code from a cubin, for sm_75 to sm_89, with no disassembler.
#pragma once

#include <string>

namespace tile::testing {

/// Counts of a run of instructions that has no branch.
struct StraightRun {
  int instructions = 0;
  int products = 0;
  int matrix_loads = 0;
};

/// The run with the most tensor-core instructions, which is the heart of the kernel's loop.
StraightRun main_run_of(const std::string& cubin, const std::string& kernel);

}  // namespace tile::testing
