// Reads the arrays of one call by DLPack, and learns where they are and which stream is current for them.
#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "native/dlpack.h"
#include "native/errors.h"
#include "tile/core/arguments.h"
#include "tile/core/signature.h"
#include "tile/launch/stream.h"

namespace tile::python {

/// In place of a GPU's number.
inline constexpr int host_device = -1;

/// What it reads stays valid while it and the arrays live. It needs the GIL.
class TensorReader {
 public:
  Argument read(nanobind::handle array, const ArgumentName& name, bool is_mut);

  int device() const { return device_; }

  /// The current stream of the first array's library.
  CUstream_st* stream() const { return stream_; }

  /// Whether some array's library does not tell its stream, so that the call must not return before the kernel ends.
  bool must_wait() const { return must_wait_; }

 private:
  dlpack::Tensor borrow(nanobind::handle array, const dlpack::ExchangeApi& api);
  dlpack::Tensor from_capsule(nanobind::handle array, const ArgumentName& name, bool is_mut);
  void note_device(const dlpack::Tensor& tensor, const ArgumentName& name);

  const std::string* first_name_ = nullptr;
  const dlpack::ExchangeApi* first_api_ = nullptr;
  int device_ = host_device;
  CUstream_st* stream_ = nullptr;
  bool must_wait_ = false;
  std::vector<nanobind::object> capsules_;
};

/// Sees bytes as pairs of 4-bit values, and a tensor as the memory that it spans, where `param` asks for that.
void adapt(Argument& tensor, const Param& param, const ArgumentName& name);

}  // namespace tile::python
