// Turns `name=value` arguments into a kernel's data, making up whatever they leave out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/outline.h"
#include "driver/tensor_io.h"

namespace tile {

/// Values of dimensions and of integer scalars, by name.
using Sizes = std::map<std::string, int64_t>;

/// How to make up what the user did not give.
struct Filling {
  Sizes sizes;  ///< For `free_sizes`. Those that are not here come from `@example`.
  uint64_t seed = 0;
  bool any_scalar = false;      ///< A scalar with no example gets some value, and is not an error.
  bool random_outputs = false;  ///< `mut` floats start random, and not as zeros, so that a missing store shows.
  bool optionals = false;       ///< Optional tensors are random, and not left out.
};

/// A value is a number, a type or function for a `@specialize` parameter, or for a tensor or pointer: a list, a `.npy`
/// file, `random`, or a range `LO..HI` to draw from. `NAME.count` is the length of a pointer's made-up data.
class Inputs {
 public:
  Inputs(const Outline& outline, int entry) : outline_(outline), entry_(entry) {}

  int entry() const { return entry_; }

  /// What may stand before `=`.
  std::vector<std::string> names() const;

  /// `name` is one of `names()`.
  Status assign(const std::string& name, const std::string& value);

  /// Gives the result that the `mut` parameter `name` should have. Its shape can fix dimensions.
  Status expect(const std::string& name, const std::string& value);
  const std::map<std::string, GivenTensor>& expected() const { return expected_; }

  /// The instances that fit what was given best. The first is the one to run.
  Status find_instances(std::vector<int>& instances) const;

  /// A dimension or integer scalar that neither the user nor a formula in `@example` fixes.
  struct FreeSize {
    std::string name;
    std::optional<int64_t> scalar_example;  ///< For a scalar that has one.
  };
  std::vector<FreeSize> free_sizes(int instance) const;

  /// Arguments with the right scalars and shapes, but no memory: enough to judge `filling.sizes` by.
  Status sketch(int instance, const Filling& filling, std::vector<Argument>& arguments) const;

  /// Adds to `notes` where converting the user's data lost something.
  Status make(int instance, const Filling& filling, HostValues& values, std::vector<std::string>& notes) const;

 private:
  class Resolver;

  const plan::Instance& instance_at(int instance) const { return outline_.plan.instances[instance]; }
  const Param* find_param(const std::string& name) const;
  const GivenTensor* shape_source(const std::string& name) const;
  int misfit(int instance) const;

  const Outline& outline_;
  int entry_;
  std::map<std::string, std::string> words_;  // Everything that is not a tensor's data.
  std::map<std::string, GivenTensor> tensors_;
  std::map<std::string, GivenTensor> expected_;
};

}  // namespace tile
