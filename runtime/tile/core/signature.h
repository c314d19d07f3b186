// What one instance of a kernel or pipeline takes, and what must hold of its arguments.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tile/core/dtype.h"
#include "tile/core/expr.h"

namespace tile {

enum class ParamKind : uint8_t { Scalar, Tensor, Pointer };

struct Param {
  std::string name;
  ParamKind kind = ParamKind::Scalar;
  DType dtype = DType::F32;
  std::vector<Expr> shape;  ///< Tensors only. An extent that is a lone dimension binds it, and the rest are checked.
  bool is_mut = false;
  bool optional = false;
  bool strided = false;  ///< The last stride may be other than 1.
  bool zeroed = false;   ///< Launch fills it with zeros first.
};

/// A condition on the arguments, and the text that a launch quotes when it fails.
struct Requirement {
  Expr condition;
  std::string text;
};

struct Signature {
  std::string name;
  std::vector<std::string> dims;
  std::vector<Param> params;
  std::vector<Requirement> requirements;     ///< Those that hold for every candidate.
  std::vector<std::pair<int, int>> aliases;  ///< Parameters that may overlap.
  std::vector<Expr> key;                     ///< From `@key`. Empty means every dimension.
};

/// No extent, and no grid's number of programs, is larger. Launch checks it, and the compiler relies on it.
inline constexpr int64_t max_extent = int64_t{1} << 48;

}  // namespace tile
