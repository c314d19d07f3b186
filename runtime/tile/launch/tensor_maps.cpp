// Builds tensor maps for the GPU.
#include "tile/launch/tensor_maps.h"

#include <cstring>

#include "tile/core/concat.h"

namespace tile::cuda {

Status encode_tensor_map(const Driver& driver, const BoxedTensor& tensor, device::TensorMap& map) {
  struct Recent {
    BoxedTensor tensor;
    device::u64 map[16] = {};
  };
  constexpr int slot_bits = 5;
  thread_local Recent recents[1 << slot_bits];
  const uint64_t key = reinterpret_cast<uintptr_t>(tensor.base) + tensor.box[0] + uint64_t{3} * tensor.box[1];
  Recent& recent = recents[key * 0x9e3779b97f4a7c15 >> (64 - slot_bits)];
  if (tensor.rank > 0 && std::memcmp(&recent.tensor, &tensor, sizeof tensor) == 0) {
    std::memcpy(&map, recent.map, sizeof map);
    return {};
  }
  if (const std::string flaw = tensor.find_flaw(); !flaw.empty()) {
    return {Status::Code::Failed, concat("cannot make a tensor map: ", flaw)};
  }
  // The driver's numbers. Elements are moved as unsigned integers, and L2 fetches 128 bytes at a time.
  const int type = tensor.element_bytes / 2;
  const int swizzle = tensor.swizzle_bytes == 128 ? 3 : tensor.swizzle_bytes / 32;
  constexpr int promotion = 2;
  constexpr int steps[BoxedTensor::max_rank] = {1, 1, 1, 1, 1};
  TILE_TRY(driver.check(driver.encode_tensor_map(&map, type, tensor.rank, tensor.base, tensor.extents,
                                                 &tensor.stride_bytes[1], tensor.box, steps, 0, swizzle, promotion, 0),
                        "make a tensor map"));
  recent.tensor = tensor;
  std::memcpy(recent.map, &map, sizeof map);
  return {};
}

}  // namespace tile::cuda
