// Reads tensors from `.npy` files and from text such as `[[1, 2], [3, 4]]`, and writes them as both.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/host_tensor.h"
#include "npy/npy.h"
#include "tile/core/status.h"

namespace tile {

/// A tensor as the user gave it, before it takes a parameter's type.
struct GivenTensor {
  std::vector<int64_t> shape;      ///< Text stops at its first empty axis, so it may have fewer than it should.
  std::optional<npy::Array> file;  ///< If it came from one.
  std::vector<Scalar> numbers;     ///< Otherwise.

  int64_t size() const;
  Scalar at(int64_t position) const;

  /// Whether it says nothing of the axes after its last.
  bool is_open_ended() const { return !file && !shape.empty() && shape.back() == 0; }

  /// `shape` has as many elements. Counts in `changed` the values that did not survive; the rounding of a decimal in
  /// text to a float does not count.
  HostTensor convert(DType dtype, const std::vector<int64_t>& shape, int64_t& changed) const;
};

/// `true`, `false`, an integer (as i64, or u64 if it must be), or a float (as f64), `inf` and `nan` included.
std::optional<Scalar> parse_number(std::string_view text);

/// Whether `value` has the same number in `dtype`.
bool survives(Scalar value, DType dtype);

/// `text` is a list, a lone number, or else the path of a `.npy` file.
Status read_tensor(const std::string& text, GivenTensor& tensor);

std::string to_npy(const HostTensor& tensor);

/// Nested lists. Past `most_elements`, it leaves out the middle of each long axis.
std::string to_text(const HostTensor& tensor, int64_t most_elements = INT64_MAX);

}  // namespace tile
