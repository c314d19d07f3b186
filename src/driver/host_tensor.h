// Tensors that own host memory, as the command line and the tests pass them.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tile/core/arguments.h"

namespace tile {

/// How a tensor lies in its memory.
enum class Placement : uint8_t {
  Dense,       ///< Aligned, row-major, with no gaps.
  Padded,      ///< Each row starts on 16 bytes, with a gap after it.
  Misaligned,  ///< One element past an aligned address, with an odd gap after each row.
  Transposed,  ///< As Padded, with the last two axes swapped in memory. For `strided` parameters.
};

inline constexpr std::string_view placement_names[] = {"dense", "padded", "misaligned", "transposed"};

/// Guard bytes lie before and after it, and in its gaps. They read as NaN.
class HostTensor {
 public:
  /// All zeros. It has at most `max_rank` axes. Throws std::bad_alloc if it is too large.
  HostTensor(DType dtype, const std::vector<int64_t>& shape, Placement placement = Placement::Dense);

  /// Converts `values`, which are in row-major order.
  HostTensor(DType dtype, const std::vector<int64_t>& shape, const std::vector<double>& values);

  HostTensor placed(Placement placement) const;

  /// Makes the axis run backwards through the same memory. A 4-bit tensor's rows must still start on bytes.
  void reverse(int axis);

  DType dtype() const { return view_.dtype; }
  std::vector<int64_t> shape() const { return {view_.shape, view_.shape + view_.rank}; }
  int64_t size() const;

  /// `position` counts in row-major order. `set` converts as `as` does.
  Scalar get(int64_t position) const;
  void set(int64_t position, Scalar value);
  std::vector<double> values() const;

  /// Good until the tensor is destroyed or assigned to.
  Argument argument() const;

  /// All of its memory, guards included.
  std::span<char> storage() { return {lines_.front().bytes.data(), lines_.size() * sizeof(Line)}; }

  bool has_same_storage(const HostTensor& other) const;

  /// The first guard byte that has changed, as a distance from the first element.
  std::optional<int64_t> damaged_guard() const;

 private:
  struct alignas(256) Line {
    std::array<char, 256> bytes;
  };

  void fill(Scalar bits);
  char* data() const { return const_cast<char*>(reinterpret_cast<const char*>(lines_.data())) + start_; }

  Argument view_;  // With no address, so that a copy needs no mending.
  int64_t start_ = sizeof(Line);
  std::vector<Line> lines_;
};

/// The very tensor that an earlier argument is, as `@alias` allows.
struct SameTensor {
  size_t argument = 0;
};

/// An argument: left out, a scalar, a tensor or a pointer's elements, a selector's word, or another argument again.
using HostValue = std::variant<std::monostate, Scalar, HostTensor, std::string, SameTensor>;
using HostValues = std::vector<HostValue>;

std::vector<Argument> arguments_of(const HostValues& values);

}  // namespace tile
