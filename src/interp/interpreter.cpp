// Runs every program of a kernel's grid, in row-major order.
#include "interp/interpreter.h"

#include <utility>

#include "interp/executor.h"

namespace tile::interp {

Interpreter::Interpreter(Options options) : options_(std::move(options)), shadow_(std::make_unique<Shadow>()) {}

Interpreter::~Interpreter() = default;

bool Interpreter::run(const ir::Kernel& kernel, const BoundArguments& arguments, Diagnostics& diagnostics) {
  Run run(kernel, arguments, options_, diagnostics);
  const int64_t programs = run.program_count();
  if (programs > max_extent) {
    diagnostics.report({.range = kernel.range, .message = "the grid has more than 2^48 programs"});
    return false;
  }
  if (kernel.body.ops.empty()) return true;
  try {
    Executor executor(run, *shadow_);
    for (run.program = 0; run.program < programs; ++run.program) executor.run_program();
  } catch (const Stopped&) {
    return false;
  }
  return true;
}

void Interpreter::mark_unwritten(const Argument& tensor) { shadow_->reset(tensor, true); }

void Interpreter::mark_written(const Argument& tensor) { shadow_->reset(tensor, false); }

double Interpreter::error_bound(const Argument& tensor, int64_t offset) const {
  return shadow_->error({tensor, offset});
}

}  // namespace tile::interp
