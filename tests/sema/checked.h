// Takes a source through sema, building and verifying every candidate.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sema/program.h"

namespace tile::testing {

struct Checked {
  explicit Checked(std::string_view text, const std::string& path = "test.tile", const sema::Options& options = {});

  std::string messages() const { return render(diagnostics, sources); }

  /// The first instance of the last entry. Fails the test if there was a diagnostic.
  const sema::Instance& instance() const;

  Sources sources;
  Diagnostics diagnostics;
  std::unique_ptr<sema::Program> program;
  std::vector<ir::Kernel> kernels;
};

}  // namespace tile::testing
