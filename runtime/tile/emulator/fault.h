// How the parts of the emulator report a kernel's error.
#pragma once

#include <stdexcept>

#include "tile/core/concat.h"

namespace tile::emulator {

/// Says what a thread did, as in "reads 4 bytes ...". Whoever catches it adds which thread, and where.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fault(const Parts&... parts) {
  throw Fault(concat(parts...));
}

}  // namespace tile::emulator
