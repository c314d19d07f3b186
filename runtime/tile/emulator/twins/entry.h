// Lets a host compiler build a CUDA kernel, and gives the emulator a way to call it.
#pragma once

#include "tile/emulator/services.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#ifndef __global__
#define __global__
#endif
#ifndef __device__
#define __device__
#endif
#ifndef __forceinline__
#define __forceinline__ inline
#endif
#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
// NOLINTEND(bugprone-reserved-identifier)

// `#pragma unroll` means nothing here. GCC before 13 heeds only the flag -Wno-unknown-pragmas.
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

/// Defines KERNEL_entry, an `Entry` for `kernel` that `dlsym` can find.
#define TILE_EMULATOR_ENTRY(kernel)                                             \
  extern "C" __attribute__((visibility("default"))) void kernel##_entry(        \
      const ::tile::emulator::Services& tile_services, void** tile_arguments) { \
    ::tile::emulator::enter<kernel>(tile_services, tile_arguments);             \
  }

namespace tile::emulator {
namespace detail {

/// Every host thread that runs a kernel stores the same value here.
__attribute__((visibility("hidden"))) inline const Services* bound_services = nullptr;

template <int... Index, class... Parameters>
void call(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments) {
  if constexpr (sizeof...(Index) < sizeof...(Parameters)) {
    call<Index..., static_cast<int>(sizeof...(Index))>(kernel, arguments);
  } else {
    kernel(*static_cast<Parameters*>(arguments[Index])...);
  }
}

}  // namespace detail

inline const Services& services() { return *__atomic_load_n(&detail::bound_services, __ATOMIC_RELAXED); }

/// The `Entry` of a kernel.
template <auto Kernel>
void enter(const Services& table, void** arguments) {
  __atomic_store_n(&detail::bound_services, &table, __ATOMIC_RELAXED);
  detail::call<>(Kernel, arguments);
}

}  // namespace tile::emulator
