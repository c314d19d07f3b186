// Runs a kernel through the command line, as a user would, and compares what it writes with plain numbers.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tile/core/files.h"

namespace tile::testing {

using Values = std::vector<double>;

/// Row-major. Whatever the kernel's element type, the test holds doubles.
struct Tensor {
  std::vector<int64_t> shape;
  Values values;

  double operator()(int64_t i) const { return values.at(i); }
  double operator()(int64_t i, int64_t j) const { return values.at(i * shape.back() + j); }
};

/// Multiples of 1/32 in [-2, 2), which every float type of 16 bits or more holds exactly.
Tensor random_tensor(std::vector<int64_t> shape);

Values tabulate(int64_t count, const std::function<double(int64_t)>& element);
Values tabulate(int64_t rows, int64_t columns, const std::function<double(int64_t, int64_t)>& element);

class KernelRun {
 public:
  /// `arguments` are as on the command line: the kernel's name if the file has several, then `name=value`.
  explicit KernelRun(std::string path, std::vector<std::string> arguments = {});

  KernelRun& with(const std::string& name, const Tensor& tensor);

  /// An element may be off by `tolerance` times its size, or times 1 if that is larger. NaN matches NaN.
  KernelRun& expect(const std::string& name, Values values, double tolerance = 0);
  KernelRun& expect(const std::string& name, Values values, Values tolerances);

  /// Checks the expected values on the interpreter, on the emulator, and on the GPU if there is one.
  void check() const;

  /// Checks that `tilec verify` passes, which holds every candidate to the interpreter.
  void verify(const std::string& archs = "sm_75") const;

 private:
  struct Expected {
    Values values;
    Values tolerances;
  };

  void check_on(const std::string& device) const;
  bool call_tilec(const std::string& command, const std::vector<std::string>& options) const;

  TempFolder folder_;
  std::string path_;
  std::vector<std::string> arguments_;
  std::map<std::string, Expected> expected_;
};

}  // namespace tile::testing
