// Builds tensor maps for the GPU.
#pragma once

#include "tile/core/boxed_tensor.h"
#include "tile/device/types.h"
#include "tile/launch/cuda_driver.h"

namespace tile::cuda {

/// `tensor` is not empty. Each thread remembers its recent maps, so a repeated launch does not ask the driver.
Status encode_tensor_map(const Driver& driver, const BoxedTensor& tensor, device::TensorMap& map);

}  // namespace tile::cuda
