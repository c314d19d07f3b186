// Works out the C++ functions through which a program calls a plan's entries.
#pragma once

#include <string>
#include <vector>

#include "tile/core/plan.h"

namespace tile::emit {

/// One overload. Instances that differ only in shapes or selectors share one.
struct Launcher {
  struct Parameter {
    std::string type;
    std::string name;
    friend bool operator==(const Parameter&, const Parameter&) = default;
  };

  int entry = 0;
  std::string name;
  std::vector<Parameter> parameters;  ///< The kernel's, then the selectors.
  std::string stream_name;
  std::vector<int> instances;

  /// With no semicolon. `with_default` gives the stream its default.
  std::string declaration(bool with_default) const;
};

std::vector<Launcher> launchers(const plan::Plan& plan);

}  // namespace tile::emit
