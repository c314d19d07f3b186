// What the emulator's and the interpreter's queues share: memory is the host's, and work is done at once.
#pragma once

#include <cstring>
#include <new>

#include "tile/core/concat.h"
#include "tile/launch/execute.h"

namespace tile {

class HostQueue : public Queue {
 public:
  Status zero(const Rows& rows) override {
    for (int64_t row = 0; row < rows.count; ++row)
      std::memset(rows.first + row * rows.pitch, 0, static_cast<size_t>(rows.bytes));
    return {};
  }

  /// The memory reads as NaN, so that a use of what was never written shows.
  Status allocate(size_t bytes, void*& memory) override {
    memory = ::operator new (bytes, std::align_val_t{workspace_alignment}, std::nothrow);
    if (memory == nullptr) return {Status::Code::Failed, concat("out of memory for ", bytes, " bytes of workspace")};
    std::memset(memory, 0xff, bytes);
    return {};
  }

  void release(void* memory) override { ::operator delete (memory, std::align_val_t{workspace_alignment}); }
};

}  // namespace tile
