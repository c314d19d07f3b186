// Any bytes, taken as a source file, give diagnostics or valid block IR: never a crash, a hang or an internal error.
#include <cstddef>
#include <cstdint>

#include "ir/verifier.h"
#include "sema/program.h"
#include "support/check.h"

namespace tile {
namespace {

void build_first_candidate(const sema::Program& program, const sema::Instance& instance, Diagnostics& diagnostics) {
  if (instance.candidates.empty()) return;
  const std::optional<ir::Kernel> kernel = program.build(instance.candidates.front(), diagnostics);
  TILE_CHECK(kernel || diagnostics.has_errors(), "a kernel was refused with no error");
  if (!kernel) return;
  if (const auto flaw = ir::verify(*kernel)) TILE_BUG("sema built invalid IR: {}", *flaw);
}

void check_source(std::string_view text) {
  Sources sources;
  Diagnostics diagnostics;
  const auto program = sema::analyze(sources, sources.add("fuzz.tile", text), {}, diagnostics);
  for (const sema::Entry& entry : program->entries()) {
    if (!entry.instances.empty()) build_first_candidate(*program, *entry.instances.front(), diagnostics);
  }
  render(diagnostics, sources);
}

}  // namespace
}  // namespace tile

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tile::check_source({reinterpret_cast<const char*>(data), size});
  return 0;
}
