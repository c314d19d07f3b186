// A folder, with an awkward name and a cache of its own, in which a test runs tilec.
#pragma once

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "support/testing.h"

namespace tile::testing {

class Workspace {
 public:
  Workspace() {
    write("add.tile", R"(
      @autotune(B = [64, 128])
      kernel add<const B>(x: f32[N], y: f32[N], out: mut f32[N]) { grid i in tiles(N, B); out[i] = x[i] + y[i]; })");
  }

  std::string path(const std::string& name) const { return folder_ / ("my wörk/" + name); }
  std::string read(const std::string& name) const { return read_text(path(name)); }
  void write(const std::string& name, std::string_view text) const { write_text(path(name), text); }

  ProcessOptions process_options() const { return {path(""), {"TILE_CACHE_DIR=" + path("cache")}}; }

  /// Checks the exit status, and gives standard output followed by standard error.
  std::string tilec(const std::vector<std::string>& arguments, int status = 0) const {
    const ProcessResult result = run_tilec(arguments, process_options());
    CHECK_MESSAGE(result.status == status, result.out, result.err);
    return result.out + result.err;
  }

 private:
  TempFolder folder_;
};

}  // namespace tile::testing
