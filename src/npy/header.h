// Parses the Python dictionary at the start of a .npy file.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tile::npy {

/// Why a file cannot be read. `parse` catches it.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Header {
  std::string descr;  ///< Such as "<f4". Printable ASCII, so that a message may quote it.
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

/// Reads text such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, or throws a `Refusal`.
Header parse_header(std::string_view text);

}  // namespace tile::npy
