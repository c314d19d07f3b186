// The rules of the copy engine.
#include "tile/core/boxed_tensor.h"

#include <algorithm>

#include "tile/core/concat.h"

namespace tile {

bool BoxedTensor::is_empty() const {
  return std::any_of(extents, extents + rank, [](int64_t extent) { return extent <= 0; });
}

std::string BoxedTensor::find_flaw() const {
  if (rank < 1 || rank > max_rank) return concat("it has ", rank, " axes");
  if (element_bytes != 1 && element_bytes != 2 && element_bytes != 4 && element_bytes != 8) {
    return concat("its elements have ", element_bytes, " bytes");
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (box[axis] < 1 || box[axis] > 256) return concat("its box has an extent of ", box[axis]);
  }
  const int row_bytes = box[0] * element_bytes;
  const bool is_swizzled = swizzle_bytes == 32 || swizzle_bytes == 64 || swizzle_bytes == 128;
  if (is_swizzled ? row_bytes != swizzle_bytes : swizzle_bytes != 0 || row_bytes % 16 != 0) {
    return concat("its box has rows of ", row_bytes, " bytes and a swizzle of ", swizzle_bytes);
  }
  if (is_empty()) return "";
  if (reinterpret_cast<uintptr_t>(base) % 16 != 0) return "its base is not a multiple of 16 bytes";
  if (extents[0] > 1 && stride_bytes[0] != element_bytes) return "its innermost axis is not contiguous";
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = stride_bytes[axis];
    if (extents[axis] > INT32_MAX) return concat("it has an extent of ", extents[axis]);
    if (axis > 0 && (stride % 16 != 0 || stride < 0 || stride >= int64_t{1} << 40)) {
      return concat("it has a stride of ", stride, " bytes");
    }
  }
  return "";
}

}  // namespace tile
