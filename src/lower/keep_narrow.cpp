#include "lower/keep_narrow.h"

#include <algorithm>
#include <map>
#include <set>

namespace tile::lower {
namespace {

using ir::Op;
using ir::OpId;
using ir::OpKind;
using ir::ValueId;

constexpr int most_repeated_ops = 4;
constexpr int least_saved_bits = 12 * 32;  // Fewer registers seldom make room for another program.

class NarrowKeeper {
 public:
  NarrowKeeper(const ir::Kernel& kernel, const passes::Schedule& schedule, Storage& storage, const ir::Region& region)
      : kernel_(kernel), schedule_(schedule), storage_(storage), nesting_(storage.nesting), ops_(region.ops) {}

  void run() {
    int peak_before = 0;
    int peak_after = 0;
    std::set<ValueId> repeated;
    std::map<OpId, std::set<ValueId>> sources;
    for (size_t place = 0; place < ops_.size(); ++place) {
      if (kernel_[ops_[place]].kind != OpKind::Reduce) continue;
      const std::set<ValueId> before = live_across(place);
      std::set<ValueId> after;
      for (const ValueId value : before) {
        Recipe recipe;
        if (kernel_.def(value).kind != OpKind::Load && is_cheap(value, recipe)) {
          repeated.insert(recipe.steps.begin(), recipe.steps.end());
          after.insert(recipe.loads.begin(), recipe.loads.end());
          sources[ops_[place]].insert(recipe.loads.begin(), recipe.loads.end());
        } else {
          after.insert(value);
        }
      }
      peak_before = std::max(peak_before, bits_of(before));
      peak_after = std::max(peak_after, bits_of(after));
    }
    if (peak_before - peak_after < least_saved_bits) return;
    for (const ValueId value : repeated) storage_.inlined[value] = true;
    for (const auto& [reduce, loads] : sources) storage_.refreshed[reduce] = {loads.begin(), loads.end()};
  }

 private:
  struct Recipe {
    std::vector<ValueId> steps;
    std::set<ValueId> loads;
  };

  int lanes_of(ValueId value) const {
    const layout::Layout& held = schedule_.layouts.get(value);
    return held ? held.register_count() : 0;
  }

  int bits_of(const std::set<ValueId>& values) const {
    int bits = 0;
    for (const ValueId value : values) bits += lanes_of(value) * bit_width(kernel_.dtype(value));
    return bits;
  }

  bool is_in_region(OpId id) const { return nesting_.owner(id) == nesting_.owner(ops_.front()); }

  std::set<ValueId> live_across(size_t reduction) const {
    std::set<ValueId> live;
    for (size_t place = 0; place < reduction; ++place) {
      const Op& op = kernel_[ops_[place]];
      if (op.results.size() != 1 || op.op_class() == ir::OpClass::Cell || lanes_of(op.result()) <= 1) continue;
      const std::vector<OpId>& users = storage_.users[op.result()];
      if (std::any_of(users.begin(), users.end(),
                      [&](OpId user) { return nesting_.begin(user) > nesting_.end(ops_[reduction]); }))
        live.insert(op.result());
    }
    return live;
  }

  /// Whether a few plain operations make `value` from narrow loads, and from what takes few registers or is kept
  /// anyway.
  bool is_cheap(ValueId value, Recipe& recipe) const {
    static constexpr OpKind plain[] = {OpKind::Cast, OpKind::Add, OpKind::Sub, OpKind::Mul, OpKind::Fma};
    const Op& op = kernel_.def(value);
    if (op.kind == OpKind::Load && bit_width(kernel_.dtype(value)) == 16) {
      recipe.loads.insert(value);
      return true;
    }
    const std::vector<OpId>& users = storage_.users[value];
    recipe.steps.push_back(value);
    if (kernel_.dtype(value) != DType::F32 || std::count(std::begin(plain), std::end(plain), op.kind) == 0 ||
        std::ssize(recipe.steps) > most_repeated_ops ||
        !std::all_of(users.begin(), users.end(), [&](OpId user) { return is_in_region(user); }))
      return false;
    return std::all_of(op.operands.begin(), op.operands.end(), [&](ValueId operand) {
      const bool is_small = 4 * lanes_of(operand) <= lanes_of(value);
      return is_small || !is_in_region(kernel_[operand].def) || is_cheap(operand, recipe);
    });
  }

  const ir::Kernel& kernel_;
  const passes::Schedule& schedule_;
  Storage& storage_;
  const passes::Nesting& nesting_;
  const std::vector<OpId>& ops_;
};

}  // namespace

void keep_narrow(const ir::Kernel& kernel, const passes::Schedule& schedule, Storage& storage) {
  const auto is_reduce = [&](OpId id) { return kernel[id].kind == OpKind::Reduce; };
  const auto visit = [&](const ir::Region& region) {
    if (std::any_of(region.ops.begin(), region.ops.end(), is_reduce))
      NarrowKeeper(kernel, schedule, storage, region).run();
  };
  visit(kernel.body);
  kernel.walk(kernel.body, [&](OpId, const Op& op) {
    // A loop's programs are few and long, and there the instructions cost more than the registers save.
    if (op.kind != OpKind::For && op.kind != OpKind::Loop) std::for_each(op.regions.begin(), op.regions.end(), visit);
  });
}

}  // namespace tile::lower
