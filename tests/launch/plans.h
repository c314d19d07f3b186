// Plans that are written by hand, so that the runtime is tested without the compiler.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "tile/core/plan_text.h"

namespace tile::testing {

inline std::vector<plan::Plan> read_plans(const std::string& table) {
  std::vector<plan::Plan> plans;
  const Status status = plan::from_text("tile-plan 1 " + table, plans);
  REQUIRE_MESSAGE(status.ok(), status.message());
  return plans;
}

/// A tensor at `address`, which nothing may touch.
inline Argument tensor_at(uintptr_t address, DType dtype, const std::vector<int64_t>& shape,
                          const std::vector<int64_t>& strides = {}) {
  return Argument::memory(dtype, reinterpret_cast<void*>(address),  // NOLINT(performance-no-int-to-ptr)
                          static_cast<int>(shape.size()), shape.data(), strides.empty() ? nullptr : strides.data());
}

}  // namespace tile::testing
