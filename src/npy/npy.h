// Reads and writes NumPy's .npy format, in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tile/core/dtype.h"

namespace tile::npy {

/// Elements in row-major order with no gaps, as tile/core/elements.h reads them.
struct Array {
  DType dtype = DType::F32;
  std::vector<int64_t> shape;
  std::vector<uint8_t> data;
};

/// Takes versions 1 to 3, either byte order, and C or Fortran order. Otherwise gives nothing, and sets `problem` to a
/// clause that reads well after the file's name and a colon. Never allocates more than the size of `file`.
std::optional<Array> parse(std::string_view file, std::string& problem);

/// A whole file. Floats that NumPy lacks are saved as f32, and 4-bit integers as 8-bit ones.
std::string serialize(const Array& array);

}  // namespace tile::npy
