// Runs kernels from source text on the interpreter.
#pragma once

#include <string>
#include <vector>

#include "interp/interpreter.h"

namespace tile::interp {

using Values = std::vector<double>;

/// A dense tensor in host memory.
class Tensor {
 public:
  /// With no `values`, zeros.
  Tensor(DType dtype, const std::vector<int64_t>& shape, const Values& values = {});
  Tensor(const Tensor&) = delete;

  operator Argument() const { return argument_; }
  Values values() const;

 private:
  int64_t size_ = 1;
  std::vector<uint64_t> memory_;
  Argument argument_;
};

/// The same numbers from -1 to 1 for the same seed, rounded to `dtype`.
Values noise(DType dtype, int64_t count, uint64_t seed);

class Session {
 public:
  explicit Session(Options options = {}) : interpreter(std::move(options)) {}

  /// Runs a candidate of the first kernel in `source`, which must compile. Gives its diagnostics as a user sees them.
  std::string run(const std::string& source, const std::vector<Argument>& arguments, size_t candidate = 0);

  Values bounds(const Tensor& tensor) const;

  Interpreter interpreter;
};

/// What `expression` gives, as `print` spells it. The statements of `setup` come before it.
std::string evaluate(const std::string& expression, const std::string& setup = "");

}  // namespace tile::interp
