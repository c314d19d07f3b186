// One generated kernel, with all that is needed to make its arguments.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tile/core/signature.h"

namespace tile::generator {

/// An extent as it is spelt, and its value in this run.
struct Size {
  std::string text;
  int64_t value = 0;
};

/// What a parameter holds before the run.
enum class Content : uint8_t {
  Small,  ///< Whole numbers near 0, on which arithmetic is exact in every type and order.
  Wild,   ///< Integers of any size; floats with fractions, and a few infinities and NaNs.
};

struct Parameter {
  std::string name;
  ParamKind kind = ParamKind::Tensor;
  DType dtype = DType::F32;
  std::vector<Size> shape;  ///< A pointer's elements are as many as a tensor's of this shape.
  Content content = Content::Small;
  bool is_mut = false;
  bool strided = false;
  bool optional = false;
  bool left_out = false;
  std::string same_as;  ///< An earlier parameter whose tensor is passed for this one too.
  uint64_t seed = 0;    ///< For its values and its layout.
};

/// A statement, or a line that opens or closes a block.
struct Line {
  int depth = 0;
  std::string text;
  std::string defines;   ///< The name that a `let` or `var` brings in.
  std::string fallback;  ///< For a `let`, a plain load that could stand in its place.
  std::string observer;  ///< For a `let`, a store that could show its value.
};

/// A kernel that a pipeline calls.
struct Callee {
  std::string name;
  std::string source;
};

struct Case {
  uint64_t seed = 0;
  bool aligned = false;  ///< Each row of each tensor starts on 16 bytes, so that a launch takes the fast variant.
  std::vector<std::string> annotations;
  std::vector<Parameter> parameters;
  std::vector<Line> lines;
  std::vector<Callee> callees;  ///< With any, the case is a pipeline.

  std::string name() const { return "k" + std::to_string(seed); }

  /// Those that the text mentions, and those that it needs for their dimensions.
  std::vector<Parameter> used_parameters() const;
};

/// A `.tile` file with a kernel for each case, and the functions that they call.
std::string source_of(const std::vector<Case>& cases);

/// Whether `name` stands in `text` as a whole word.
bool mentions(const std::string& text, const std::string& name);

/// The same for the same seed. Its kernel is well typed, has no race, and ends.
Case generate(uint64_t seed);

/// Likewise, a pipeline of two to six kernels.
Case generate_pipeline(uint64_t seed);

}  // namespace tile::generator
