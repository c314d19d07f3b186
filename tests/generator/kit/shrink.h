// Makes a failing kernel smaller, and words the failure.
#pragma once

#include "generator/kit/judge.h"

namespace tile::generator {

/// Drops and simplifies statements for as long as the verdict keeps its kind. Updates both.
void shrink(Case& kernel, Verdict& verdict, const SessionOptions& options);

/// The verdict, the source, the arguments, and the command that repeats it.
std::string describe_failure(const Case& kernel, const Verdict& verdict, const SessionOptions& options);

}  // namespace tile::generator
