// Checks the structure of block IR: where each op may stand, and which values it may see.
#include "ir/verifier.h"

#include <algorithm>

#include "ir/op_types.h"
#include "ir/printer.h"

namespace tile::ir {
namespace {

/// The rule that is broken, or an empty text.
using Flaw = std::string_view;

bool is_made_by_passes(const Op& op) { return op.kind > OpKind::Assert; }
bool folds(const Op& op) { return op.kind == OpKind::Reduce || op.kind == OpKind::Scan; }
bool has_combiner(const Op& op) { return folds(op) && op.attrs.reduction == Reduction::Custom; }
bool repeats(const Op& op) { return op.kind == OpKind::For || op.kind == OpKind::Loop; }

bool has_its_operands(const Op& op) {
  const size_t count = op.operands.size();
  if (const int fixed = info(op.kind).operands; fixed >= 0) return count == static_cast<size_t>(fixed);
  if (op.is_access()) return count >= op.first_index();
  if (op.kind == OpKind::Dot) return count == 2 || count == 3;
  if (op.kind == OpKind::Print) return count <= 2;
  if (op.kind == OpKind::Histogram) return count == 1 || count == 2;
  if (folds(op) && !has_combiner(op)) return count == 1;
  return count >= 1 || is_made_by_passes(op);
}

size_t result_count(const Op& op) {
  if (folds(op)) return op.operands.size();
  const bool gives_value = is_pure(op.kind) || op.kind == OpKind::Load || op.kind == OpKind::Atomic ||
                           op.kind == OpKind::Var || op.kind == OpKind::Read;
  return gives_value ? 1 : 0;
}

size_t region_count(const Op& op) {
  if (op.kind == OpKind::If) return 2;
  return repeats(op) || op.kind == OpKind::Scope || has_combiner(op) ? 1 : 0;
}

class Verifier {
 public:
  explicit Verifier(const Kernel& kernel)
      : kernel_(kernel), placed_(kernel.ops.size()), states_(kernel.values.size(), State::Undefined) {}

  std::optional<std::string> run() {
    const Flaw flaw = check(kernel_.body, {});
    if (flaw.empty()) return std::nullopt;
    return std::string(flaw) + (path_.empty() ? "" : ", in `" + print_op(kernel_, path_.back()) + "`");
  }

 private:
  enum class State : uint8_t { Undefined, Visible, OutOfScope };

  bool exists(ValueId value) const { return value && value.index < std::ssize(states_); }

  Flaw define(const std::vector<ValueId>& values, OpId owner) {
    for (const ValueId value : values) {
      if (!exists(value) || states_[value.index] != State::Undefined) return "a value must be defined exactly once";
      if (kernel_[value].def != owner) return "a value's `def` must be the op that defines it";
      const Shape& shape = kernel_.shape(value);
      if (std::any_of(shape.begin(), shape.end(), [](int64_t extent) { return extent < 1; })) {
        return "every extent must be at least 1";
      }
      states_[value.index] = State::Visible;
      visible_.push_back(value);
    }
    return {};
  }

  /// On a flaw, `path_` is left ending at the op that has it.
  Flaw check(const Region& region, OpId owner) {
    const size_t outer_values = visible_.size();
    if (const Flaw flaw = define(region.params, owner); !flaw.empty()) return flaw;
    for (const OpId id : region.ops) {
      if (!id || id.index >= std::ssize(placed_)) return "a region names an op that does not exist";
      path_.push_back(id);
      if (const Flaw flaw = check(id); !flaw.empty()) return flaw;
      path_.pop_back();
    }
    for (; visible_.size() > outer_values; visible_.pop_back()) states_[visible_.back().index] = State::OutOfScope;
    return {};
  }

  Flaw check(OpId id) {
    const Op& op = kernel_[id];
    if (placed_[id.index]) return "an op must stand in one place";
    placed_[id.index] = true;
    if (const Flaw flaw = check_operands(op); !flaw.empty()) return flaw;
    for (const Region& region : op.regions) {
      if (const Flaw flaw = check(region, id); !flaw.empty()) return flaw;
    }
    if (const Flaw flaw = define(op.results, id); !flaw.empty()) return flaw;
    if (is_made_by_passes(op)) return {};
    if (op.results.size() != result_count(op)) return "wrong number of results";
    if (const Flaw flaw = check_regions(op); !flaw.empty()) return flaw;
    if (const Flaw flaw = check_place(op); !flaw.empty()) return flaw;
    return broken_type_rule(kernel_, op);
  }

  Flaw check_operands(const Op& op) const {
    if (!has_its_operands(op)) return "wrong number of operands";
    for (size_t position = 0; position < op.operands.size(); ++position) {
      const ValueId operand = op.operands[position];
      if (!exists(operand) || states_[operand.index] != State::Visible) return "an operand is not visible here";
      const bool takes_cell = position == 0 && (op.kind == OpKind::Read || op.kind == OpKind::Assign);
      if (!is_made_by_passes(op) && takes_cell != (kernel_.def(operand).kind == OpKind::Var)) {
        return "`read` and `assign` must name a cell, and nothing else may";
      }
    }
    return {};
  }

  Flaw check_regions(const Op& op) const {
    if (op.regions.size() != region_count(op)) return "wrong number of regions";
    for (const Region& region : op.regions) {
      if (has_combiner(op)) {
        if (region.ops.empty() || kernel_[region.ops.back()].kind != OpKind::Yield) return "the region must yield";
      } else if (op.kind != OpKind::For && !region.params.empty()) {
        return "the region takes no parameter";
      }
    }
    return {};
  }

  /// Looks outwards from the op for the target of a jump, and for a combining region that forbids it.
  Flaw check_place(const Op& op) const {
    const bool jumps = op.kind == OpKind::Break || op.kind == OpKind::Continue;
    if (op.kind == OpKind::Yield) {
      const Op* owner = path_.size() > 1 ? &kernel_[path_[path_.size() - 2]] : nullptr;
      const bool ends_region =
          owner != nullptr &&
          (is_made_by_passes(*owner) || (has_combiner(*owner) && owner->regions[0].ops.back() == path_.back()));
      return ends_region ? Flaw() : "`yield` must end a combining region";
    }
    if (!jumps && !op.is_access() && op.kind != OpKind::Return) return {};
    for (auto outer = path_.rbegin() + 1; outer != path_.rend(); ++outer) {
      const Op& owner = kernel_[*outer];
      if (has_combiner(owner)) return "a combining region must not touch memory, or be left early";
      const bool takes_jump =
          repeats(owner) || (owner.kind == OpKind::Scope && op.kind == OpKind::Break) || is_made_by_passes(owner);
      if (jumps && takes_jump && owner.attrs.label == op.attrs.label) return {};
    }
    return jumps ? "nothing around it has this label" : Flaw();
  }

  const Kernel& kernel_;
  std::vector<bool> placed_;
  std::vector<State> states_;
  std::vector<ValueId> visible_;
  std::vector<OpId> path_;  ///< The op being checked, after those that enclose it.
};

}  // namespace

std::optional<std::string> verify(const Kernel& kernel) { return Verifier(kernel).run(); }

}  // namespace tile::ir
