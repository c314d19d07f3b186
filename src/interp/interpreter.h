// The reference interpreter: the meaning of block IR, lane by lane, with a sanitizer and bounds on rounding error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "ir/ir.h"
#include "support/diagnostics.h"
#include "tile/core/bind.h"

namespace tile::interp {

struct Options {
  /// Works out `error_bound`, at two or three times the cost.
  bool bound_errors = false;
  /// Reports two notes: a store to a write-only tensor that is skipped for an absent value, and an index that came from
  /// memory and is out of range.
  bool notes = false;
  /// If not 0, a run fails after this many steps. An op costs a step for each lane.
  int64_t step_budget = 0;
  /// Receives each line from `print`, with its newline.
  std::function<void(std::string_view)> print;
};

class Shadow;

/// Runs kernels on host memory, one program after another. What it knows of each element is kept by address, so it
/// follows slices and carries from one call of a pipeline to the next. Use a new interpreter for each new set of data.
class Interpreter {
 public:
  explicit Interpreter(Options options = {});
  ~Interpreter();

  /// Needs: `arguments.check()` is ok. Leaves `@zeroed` to the caller. Gives false if it stopped at an error, which it
  /// reports at its source line: a raw access out of bounds, a race, a read of what was never written, a failed
  /// assert, a stale lane, or a loop that cannot end.
  bool run(const ir::Kernel& kernel, const BoundArguments& arguments, Diagnostics& diagnostics);

  /// For a new `temp`: reading an element is an error until something writes it.
  void mark_unwritten(const Argument& tensor);

  /// For a tensor that the caller has filled between runs, as `@zeroed` does.
  void mark_written(const Argument& tensor);

  /// How far correct generated code may be from the element at `offset` (in elements, from `tensor.data`), in any
  /// candidate. It covers reordered sums, the fast forms of math functions, tf32, and the final rounding. 0 asks for an
  /// equal number, or a NaN for a NaN. Infinity marks what the language leaves open: a value that depends on the order
  /// of atomics, on which lane wins a store, or on a comparison too close to call.
  double error_bound(const Argument& tensor, int64_t offset) const;

 private:
  Options options_;
  std::unique_ptr<Shadow> shadow_;
};

}  // namespace tile::interp
