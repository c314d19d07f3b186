// Checks one call in a pipeline, and picks the callee's instance from the arguments' types and shapes.
#pragma once

#include <span>
#include <vector>

#include "sema/instances.h"

namespace tile::sema {

struct ResolvedCall {
  /// Several if the instance depends on an extent that only a launch knows. Their conditions exclude each other.
  std::vector<Call> calls;
  std::vector<Requirement> requirements;
};

ResolvedCall resolve_call(Instantiator& instantiator, Emitter& e, const Definition& callee,
                          std::span<const Argument> arguments, CallSettings settings);

}  // namespace tile::sema
