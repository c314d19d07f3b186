// A kernel that is being written: its lines, its parameters, and what is in scope.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "generator/kit/case.h"
#include "generator/kit/random.h"

namespace tile::generator {

using Text = std::string;

/// Joins its parts, which are evaluated from left to right.
Text join(std::initializer_list<Text> parts);
Text list(const std::vector<Text>& items);  ///< "[a, b]".
Text number(int64_t value);
Text spell(DType dtype);

/// A block's extent along one axis. A kernel has at most one bounded dimension.
struct Extent {
  int64_t size = 1;  ///< For the bounded dimension, its bound.
  bool is_bounded = false;

  friend bool operator==(const Extent&, const Extent&) = default;
};

inline constexpr const char* bounded_dim = "W";

using Shape = std::vector<Extent>;

int64_t lanes(const Shape& shape);
bool has_bounded(const Shape& shape);
Text spell(const Shape& shape);

/// A way to index one axis of a tensor.
struct Index {
  Text text;  ///< A block of one axis, or a scalar if `extent.size` is 0.
  Extent extent;
  Size size;            ///< The extent of the tensors that it suits.
  bool covers = false;  ///< `:` means the same.
};

/// A variable of the grid, and a scalar that tells its programs apart.
struct GridAxis {
  Index variable;
  Index number;
};

struct Named {
  Text name;
  DType dtype;
  Shape shape;
};

class Draft {
 public:
  explicit Draft(uint64_t seed);

  Text fresh(const Text& stem);
  void line(const Text& text);

  /// Writes `let NAME = expression;`, and gives the name, which later expressions may use again.
  Text let(const Text& expression, DType dtype, const Shape& shape);

  /// Writes `var NAME = expression;`. Only the caller may use the name.
  Text var(const Text& expression);

  /// Writes `head { ... }`, with an `else` if that is given. What they bring into scope ends with them.
  void block(const Text& head, const std::function<void()>& body, const std::function<void()>& otherwise = {});

  /// Fills in the name and the seed.
  Text parameter(Parameter parameter);
  Size dimension(int64_t value, Text name = "");

  /// A dimension for tiles of `size` to walk over: mostly ragged, sometimes a multiple, rarely 0 or 1.
  Size tiled_dimension(int64_t size);

  /// One that is in scope, the innermost most often, or else a new one.
  Index index_for(Extent extent);

  /// For a new axis beside those of `shape`, so that the block stays small. Often that of an index in scope.
  Extent new_extent(const Shape& shape);
  Shape new_shape();

  Random random;
  Case result;
  bool favours_dots = false;
  Size bounded;
  std::vector<GridAxis> grid;
  std::vector<Index> indices;  ///< In scope, as are `values`.
  std::vector<Named> values;

 private:
  void scoped(const std::function<void()>& body);

  int depth_ = 0;
  int names_ = 0;
};

}  // namespace tile::generator
