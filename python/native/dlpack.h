// The parts of DLPack's ABI that nanobind does not declare. Distributions ship headers too old to have them.
#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

namespace tile::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

enum DeviceType : int32_t { Cpu = 1, Cuda = 2, CudaHost = 3, CudaManaged = 13 };

inline constexpr uint32_t major_version = 1;
inline constexpr uint64_t read_only_flag = 1;
inline constexpr uint64_t copied_flag = 2;

/// What a capsule named "dltensor_versioned" holds. One named "dltensor" starts with a `Tensor`.
struct VersionedTensor {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  Tensor tensor;
};

/// What a class's `__dlpack_c_exchange_api__` holds. Each function gives 0, or else sets a Python exception.
struct ExchangeApi {
  uint32_t major;
  uint32_t minor;
  const ExchangeApi* older;
  void* owning_functions[3];
  int (*describe)(void* object, Tensor* tensor);  ///< May be null.
  int (*current_stream)(int32_t device_type, int32_t device, void** stream);
};

}  // namespace tile::python::dlpack
