// The last argument of every launcher: where the work is queued, and where its workspace comes from.
#pragma once

#include <cstddef>

struct CUstream_st;  // What `cudaStream_t` and `CUstream` point to.

namespace tile {

/// A `cudaStream_t` converts to it. By default it is CUDA's default stream, with workspace from a stream-ordered pool.
struct Stream {
  CUstream_st* handle = nullptr;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  size_t* needed_bytes = nullptr;

  Stream() = default;
  Stream(CUstream_st* stream) : handle(stream) {}

  /// Workspace is then taken from `memory`, on the device, which must stay valid until the launch has run.
  Stream with_workspace(void* memory, size_t bytes) const {
    Stream result = *this;
    result.workspace = memory;
    result.workspace_bytes = bytes;
    return result;
  }

  /// A launch on the result checks its arguments, stores in `bytes` how much workspace it needs, and runs nothing.
  Stream measuring_workspace(size_t& bytes) const {
    Stream result = *this;
    result.needed_bytes = &bytes;
    return result;
  }
};

}  // namespace tile
