// One run of a kernel: what it was given, which program is running, and how findings are reported.
#pragma once

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "interp/dependence.h"
#include "interp/interpreter.h"

namespace tile::interp {

/// Thrown to end the run, once the error has been reported.
struct Stopped {};

/// What is looked into only the first time that an op does it.
enum class Finding : uint8_t { DivisionByZero, SameValueRace, StaleLane, SkippedStore, IndexOutOfRange };

class Run {
 public:
  Run(const ir::Kernel& kernel, const BoundArguments& arguments, const Options& options, Diagnostics& diagnostics);

  int64_t program_count() const;

  /// A program's number along each axis of the grid. The last axis counts fastest.
  std::vector<int64_t> position(int64_t number) const;

  /// "program 3", or "program (0, 3)".
  std::string describe_program(int64_t number) const;

  bool is_first(Finding finding, const ir::Op& op, size_t operand = 0);

  /// Places the diagnostic at `op`, and says which program met it. An error throws `Stopped`.
  void report(const ir::Op& op, Diagnostic diagnostic);

  const ir::Kernel& kernel;
  const BoundArguments& arguments;
  const Options& options;
  const Dependence dependence;
  const std::vector<int64_t> grid;
  int64_t program = 0;

 private:
  Diagnostics& diagnostics_;
  std::set<std::tuple<Finding, const ir::Op*, size_t>> seen_;
};

/// "[2, 5]".
std::string spell_indices(const std::vector<int64_t>& indices);

/// " in lane [2, 5]", or nothing for a scalar.
std::string describe_lane(const ir::Shape& shape, size_t lane);

}  // namespace tile::interp
