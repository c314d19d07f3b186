#include "fuse/stage.h"

namespace tile::fuse {

void Traffic::add(const ir::Kernel& kernel) {
  kernel.walk(kernel.body, [this](ir::OpId, const ir::Op& op) {
    if (op.is_access() && op.kind != ir::OpKind::Store) loads.insert(op.attrs.param);
    if (op.is_access() && op.kind != ir::OpKind::Load) stores.insert(op.attrs.param);
  });
}

std::set<int> Traffic::written() const {
  std::set<int> slots = stores;
  slots.insert(zeroed.begin(), zeroed.end());
  return slots;
}

std::set<int> Traffic::all() const {
  std::set<int> slots = written();
  slots.insert(loads.begin(), loads.end());
  return slots;
}

std::optional<std::pair<int, int>> find_overlap(const Space& space, const std::set<int>& a, const std::set<int>& b,
                                                bool distinct) {
  for (const int x : a) {
    for (const int y : b) {
      if ((x != y || !distinct) && space.may_overlap(x, y)) return std::pair(x, y);
    }
  }
  return std::nullopt;
}

bool conflict(const Space& space, const Traffic& a, const Traffic& b) {
  return find_overlap(space, a.written(), b.all()) || find_overlap(space, b.written(), a.loads);
}

Refusal overlap_refusal(const Space& space, std::pair<int, int> slots) {
  const bool is_one_tensor = space[slots.first].argument.param == space[slots.second].argument.param;
  return {is_one_tensor ? Reason::Slice : Reason::Alias, {}, slots.first};
}

}  // namespace tile::fuse
