// Compiles a whole file for a list of architectures.
#include "driver/module.h"

#include <filesystem>

#include "driver/compile_kernel.h"
#include "emit/launchers.h"
#include "tile/core/concat.h"

namespace tile {
namespace {

std::string declarations_of(const emit::Code& code) {
  return join(emit::launchers(code.plan), ";",
              [](const emit::Launcher& launcher) { return launcher.declaration(false); });
}

}  // namespace

std::string stem_of(const std::string& path) { return std::filesystem::path(path).stem(); }

std::optional<emit::Module> compile_module(Unit& unit, const std::vector<Target>& targets,
                                           const std::string& name_space, const LowerOptions& options) {
  emit::Module module{std::filesystem::path(unit.path()).filename(), stem_of(unit.path()) + ".h", name_space,
                      kernel_prelude()};
  for (const Target& target : targets) {
    std::optional<emit::Code> code = lower_plan(unit, unit.outline(target), options);
    if (!code) continue;
    if (!module.codes.empty() && declarations_of(*code) != declarations_of(module.codes.front())) {
      unit.diagnostics().report({.message = concat("the kernels' parameters differ between ", targets.front().name(),
                                                   " and ", target.name(), ", so one header cannot declare both")});
    }
    module.codes.push_back(std::move(*code));
  }
  if (unit.diagnostics().has_errors()) return std::nullopt;
  for (const sema::Entry& entry : unit.outline(targets.front()).program->entries()) {
    if (!entry.instances.empty()) module.docs.push_back(entry.doc);
  }
  return module;
}

}  // namespace tile
