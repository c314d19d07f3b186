// Any bytes, taken as a .npy file, are refused with a reason or give an array that survives saving and reading again.
#include "npy/npy.h"

#include <cstddef>
#include <cstdint>

#include "support/check.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string problem;
  const auto array = tile::npy::parse({reinterpret_cast<const char*>(data), size}, problem);
  TILE_CHECK(array.has_value() == problem.empty(), "a file must give an array or a reason");
  if (!array) return 0;
  const auto again = tile::npy::parse(tile::npy::serialize(*array), problem);
  TILE_CHECK(again && again->dtype == array->dtype && again->shape == array->shape && again->data == array->data,
             "an array changed when it was saved and read: {}", problem);
  return 0;
}
