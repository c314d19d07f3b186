// Failures on their way to becoming the exceptions of `tilec/errors.py`. They may be thrown without the GIL.
#pragma once

#include <stdexcept>
#include <string>

#include "tile/core/concat.h"
#include "tile/core/status.h"

namespace tile::python {

struct Error : std::runtime_error {
  Error(const char* python_class, const std::string& message) : runtime_error(message), python_class(python_class) {}

  const char* python_class;
};

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  throw Error("ArgumentError", concat(parts...));
}

/// What a message about one argument starts with.
struct ArgumentName {
  const std::string& kernel;
  const std::string& name;

  std::string text() const { return concat(kernel, ": `", name, "`"); }
};

inline void require(const Status& status) {
  if (status.ok()) return;
  const bool callers =
      status.code() == Status::Code::InvalidArgument || status.code() == Status::Code::UnmetRequirement;
  throw Error(callers ? "ArgumentError" : "LaunchError", status.message());
}

}  // namespace tile::python
