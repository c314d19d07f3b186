// Names what a kernel computes.
#include "driver/kernel_hash.h"

#include "driver/disk_cache.h"
#include "ir/printer.h"

namespace tile {

std::string kernel_hash(const Outline& outline, int instance) {
  const std::vector<sema::Candidate>& candidates = outline.instances[instance]->candidates;
  if (candidates.empty()) return "";
  Diagnostics repeated;  // Compiling the candidate reports them.
  const std::optional<ir::Kernel> kernel = outline.program->build(candidates.front(), repeated);
  if (!kernel) return "";
  bool prints = false;
  kernel->walk(kernel->body, [&prints](ir::OpId, const ir::Op& op) { prints |= op.kind == ir::OpKind::Print; });
  return prints ? "" : content_hash(outline.plan.instances[instance].label + ir::print(*kernel));
}

}  // namespace tile
