// Reads a kernel's machine code from a cubin, for sm_75 to sm_89, with no disassembler.
#pragma once

#include <string>

namespace tile::testing {

/// Counts of a run of instructions that has no branch.
struct StraightRun {
  int instructions = 0;
  int products = 0;
  int matrix_loads = 0;
  int global_loads = 0;  ///< With asynchronous copies.
};

/// The run with the most tensor-core instructions among those that load from global memory: a loop's steady trip.
StraightRun steady_trip_of(const std::string& cubin, const std::string& kernel);

}  // namespace tile::testing
