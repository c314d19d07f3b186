#include "sema/checked.h"

#include <doctest/doctest.h>

#include "ir/verifier.h"

namespace tile::testing {

Checked::Checked(std::string_view text, const std::string& path, const sema::Options& options)
    : program(sema::analyze(sources, sources.add(path, text), options, diagnostics)) {
  for (const sema::Entry& entry : program->entries()) {
    for (const auto& instance : entry.instances) {
      for (const sema::Candidate& candidate : instance->candidates) {
        std::optional<ir::Kernel> kernel = program->build(candidate, diagnostics);
        REQUIRE((kernel || diagnostics.has_errors()));
        if (!kernel) continue;
        CHECK_EQ(ir::verify(*kernel).value_or(""), "");
        kernels.push_back(std::move(*kernel));
      }
    }
  }
}

const sema::Instance& Checked::instance() const {
  REQUIRE_EQ(messages(), "");
  return *program->entries().back().instances.front();
}

}  // namespace tile::testing
