// Compiles a whole file for a list of architectures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/lower_plan.h"
#include "tile/launch/tuning/results.h"

namespace tile {

/// The source's name without its folder and last extension. The output files take it.
std::string stem_of(const std::string& path);

/// `targets` is not empty, and is oldest first. The winners in `tuned` are baked in. Gives nothing if the unit has an
/// error.
std::optional<emit::Module> compile_module(Unit& unit, const std::vector<Target>& targets,
                                           const std::string& name_space, const LowerOptions& options = {},
                                           const tuning::Results& tuned = {});

/// If the module's only kernels need sm_90a, adds a set that runs wherever nvcc builds for anything else from sm_89 on.
/// It adds none if the source does not compile for sm_89.
void add_portable_kernels(Unit& unit, emit::Module& module, const LowerOptions& options = {});

}  // namespace tile
