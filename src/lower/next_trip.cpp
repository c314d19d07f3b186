// Works out where a load in a loop will read on the next trip.
#include "lower/next_trip.h"

#include <algorithm>

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int max_walk_depth = 8;
constexpr int64_t least_walked_bytes = 2048;

/// How much `value` grows when the counter of `loop` grows by 1.
std::optional<int64_t> counter_slope(const Lowering& lowering, ValueId value, ir::OpId loop, int depth = 0) {
  const ir::OpId def = lowering.kernel[value].def;
  const Op& op = lowering.kernel[def];
  if (def == loop) return 1;
  if (lowering.storage.owners[def] != loop || op.operands.empty()) return 0;
  if (depth == max_walk_depth) return std::nullopt;
  const std::optional<int64_t> first = counter_slope(lowering, op.operands[0], loop, depth + 1);
  if (op.kind == OpKind::Iota || op.kind == OpKind::Broadcast) return first;
  if (op.kind != OpKind::Add || !first) return std::nullopt;
  const std::optional<int64_t> second = counter_slope(lowering, op.operands[1], loop, depth + 1);
  return second ? std::optional(*first + *second) : std::nullopt;
}

/// Whether `found` holds for an op that `links` lead to from this one.
template <class Links, class Found>
bool reaches(const ir::Kernel& kernel, ir::OpId from, const Links& links, const Found& found) {
  IdMap<ir::OpId, bool> seen;
  for (std::vector<ir::OpId> pending = {from}; !pending.empty();) {
    const ir::OpId id = pending.back();
    pending.pop_back();
    if (std::exchange(seen[id], true)) continue;
    if (found(kernel[id])) return true;
    links(kernel[id], pending);
  }
  return false;
}

bool is_staged(const Lowering& lowering, ir::OpId load) {
  const auto to_users = [&](const Op& op, std::vector<ir::OpId>& next) {
    if (op.kind == OpKind::Dot || op.results.empty()) return;
    const std::vector<ir::OpId>& users = lowering.storage.users[op.result()];
    next.insert(next.end(), users.begin(), users.end());
  };
  return reaches(lowering.kernel, load, to_users, [](const Op& op) { return op.kind == OpKind::Put; });
}

bool depends_on_program(const ir::Kernel& kernel, ir::OpId load) {
  const auto to_operands = [&](const Op& op, std::vector<ir::OpId>& next) {
    for (const ValueId operand : op.is_access() ? op.indices() : op.operands) next.push_back(kernel[operand].def);
  };
  return reaches(kernel, load, to_operands, [](const Op& op) { return op.kind == OpKind::ProgramId; });
}

}  // namespace

std::optional<NextTrip> find_next_trip(Lowering& lowering, ir::OpId load) {
  const ir::Kernel& kernel = lowering.kernel;
  const Op& op = kernel[load];
  const ir::OpId loop = lowering.storage.owners[load];
  if (!loop || kernel[loop].kind != OpKind::For || !lowering.context.assumptions.narrow ||
      !passes::is_read_only(kernel.signature, op.attrs.param) || lowering.schedule.accesses[load].width == 1)
    return std::nullopt;
  const int64_t step = lowering.facts.constant(kernel[loop].operands[2]).value_or(0);
  const int64_t bytes = ir::lane_count(kernel.shape(op.result())) * bit_width(kernel.dtype(op.result())) / 8;
  const Code counter = lowering.scalar(kernel[loop].regions[0].params[0]);
  if (step <= 0 || step > (1 << 20) || counter.dtype() != DType::I32 || bytes < least_walked_bytes ||
      is_staged(lowering, load) || !depends_on_program(kernel, load))
    return std::nullopt;

  Code distance = integer(0);
  for (int axis = 0; axis < std::ssize(op.indices()); ++axis) {
    const std::optional<int64_t> slope = counter_slope(lowering, op.indices()[axis], loop);
    if (!slope) return std::nullopt;
    if (*slope == 0) continue;
    distance = distance + as(lowering.interface.stride(op.attrs.param, axis), DType::I64) * integer(*slope * step);
  }
  if (distance.constant() == 0) return std::nullopt;
  return NextTrip{binary("<=", as(counter, DType::I64) + integer(2 * step), lowering.scalar(kernel[loop].operands[1])),
                  distance};
}

}  // namespace tile::lower
