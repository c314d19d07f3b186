// How C++ passes tensors and pointers to a kernel. None of these types owns or touches the memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "tile/core/host_types.h"

namespace tile {

/// One integer for each axis. Written `{M, N}`, with integers of any type.
template <int Rank>
struct Extents {
  int64_t values[Rank == 0 ? 1 : Rank] = {};

  template <class... Ints, class = std::enable_if_t<sizeof...(Ints) == Rank && (std::is_integral_v<Ints> && ...)>>
  constexpr Extents(Ints... each) : values{static_cast<int64_t>(each)...} {}

  constexpr int64_t operator[](int axis) const { return values[axis]; }
};

/// Fills `strides` for a row-major tensor with no gaps, except that each row of 4-bit values starts on a byte.
constexpr void fill_dense_strides(DType dtype, int rank, const int64_t* shape, int64_t* strides) {
  uint64_t step = 1;  // Unsigned: a shape that overflows is refused later, by name.
  for (int axis = rank - 1; axis >= 0; --axis) {
    strides[axis] = static_cast<int64_t>(step);
    step *= static_cast<uint64_t>(shape[axis]);
    if (bit_width(dtype) == 4) step += step % 2;
  }
}

/// A tensor: `{data, {M, N}}`, or `{data, {M, N}, {row_stride, 1}}` with strides in elements. `T` is const unless the
/// parameter is `mut`.
template <class T, int Rank>
struct View {
  T* data;
  Extents<Rank> shape;
  Extents<Rank> strides;

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  View(U* pointer, Extents<Rank> extents, Extents<Rank> steps)
      : data(reinterpret_cast<T*>(pointer)), shape(extents), strides(steps) {}

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  View(U* pointer, Extents<Rank> extents) : View(pointer, extents, extents) {
    fill_dense_strides(dtype_of<T>, Rank, shape.values, strides.values);
  }

  /// A `T[]` holds one value, so its pointer is enough.
  template <class U, class = std::enable_if_t<is_passable<U, T> && Rank == 0>>
  View(U* pointer) : View(pointer, Extents<Rank>(), Extents<Rank>()) {}

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  View(const View<U, Rank>& other) : View(other.data, other.shape, other.strides) {}
};

/// A pointer argument: `{data, count}`.
template <class T>
struct Span {
  T* data;
  int64_t count;

  template <class U, class Int, class = std::enable_if_t<is_passable<U, T> && std::is_integral_v<Int>>>
  Span(U* pointer, Int elements) : data(reinterpret_cast<T*>(pointer)), count(static_cast<int64_t>(elements)) {}

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  Span(const Span<U>& other) : Span(other.data, other.count) {}
};

/// A tensor that may be left out. It is written as a View is, or as `std::nullopt` or `{}`.
template <class T, int Rank>
struct OptionalView {
  std::optional<View<T, Rank>> view;

  OptionalView() = default;
  OptionalView(std::nullopt_t) {}

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  OptionalView(U* pointer, Extents<Rank> extents) : view(View<T, Rank>(pointer, extents)) {}

  template <class U, class = std::enable_if_t<is_passable<U, T>>>
  OptionalView(U* pointer, Extents<Rank> extents, Extents<Rank> steps) : view(View<T, Rank>(pointer, extents, steps)) {}

  template <class Other, class = std::enable_if_t<std::is_convertible_v<Other, std::optional<View<T, Rank>>>>>
  OptionalView(const Other& other) : view(other) {}
};

}  // namespace tile
