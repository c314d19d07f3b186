// Picks the sizes at which kernels tend to go wrong.
#include "driver/awkward_sizes.h"

#include <algorithm>
#include <set>

#include "driver/parallel.h"
#include "tile/launch/select.h"

namespace tile {
namespace {

// Of a case: its tensors' elements together, and the product of its sizes, which stands for its work.
constexpr double most_elements = 1 << 18;
constexpr double most_work = 3 << 20;

/// How the candidates use the sizes.
struct Usage {
  /// The extents of the blocks that index along each dimension. The name "" has those of every access.
  std::map<std::string, std::set<int64_t>> blocks;
  std::set<std::string> grid_scalars;
};

void add_kernel(const ir::Kernel& kernel, Usage& usage) {
  for (const Expr& axis : kernel.grid) {
    for (const Expr::Node& node : axis.nodes()) {
      if (node.op == ExprOp::Scalar) usage.grid_scalars.insert(kernel.signature.params[node.value].name);
    }
  }
  kernel.walk(kernel.body, [&](ir::OpId, const ir::Op& op) {
    if (!op.is_access()) return;
    const Param& param = kernel.signature.params[op.attrs.param];
    for (size_t axis = 0; axis < op.indices().size(); ++axis) {
      const int dim = axis < param.shape.size() ? lone_dim(param.shape[axis]) : -1;
      if (dim < 0 && param.kind == ParamKind::Tensor && param.shape[axis].nodes().size() == 1) continue;
      std::set<int64_t>& of_dim = usage.blocks[dim < 0 ? "" : kernel.signature.dims[dim]];
      for (const int64_t extent : kernel.shape(op.indices()[axis])) {
        if (extent == 1) continue;
        of_dim.insert(extent);
        usage.blocks[""].insert(extent);
      }
    }
  });
}

/// A pipeline takes its callees' sizes by the names of their dimensions, which are usually its own.
void add_instance(const Outline& outline, int instance, Usage& usage) {
  for (const plan::Variant& variant : outline.plan.instances[instance].variants) {
    for (const plan::Step& step : variant.steps) {
      if (const auto* call = std::get_if<plan::CallStep>(&step)) {
        add_instance(outline, call->instance, usage);
        continue;
      }
      Diagnostics reported_later;
      const sema::Candidate& candidate = *outline.candidates[std::get<plan::KernelStep>(step).kernel].source;
      if (const std::optional<ir::Kernel> kernel = outline.program->build(candidate, reported_later))
        add_kernel(*kernel, usage);
    }
  }
}

class SizePicker {
 public:
  SizePicker(const Outline& outline, const Inputs& inputs, int instance)
      : inputs_(inputs), number_(instance), instance_(outline.plan.instances[instance]) {
    const std::vector<Inputs::FreeSize> free = inputs.free_sizes(instance);
    Usage usage;
    if (!free.empty()) on_deep_stack([&] { add_instance(outline, instance, usage); });
    for (const Inputs::FreeSize& size : free) {
      // A scalar with an example may be a stride or a seed. It is a size if it bounds the grid, and then it only
      // shrinks, so that the other scalars still suit it.
      if (size.scalar_example && !usage.grid_scalars.contains(size.name)) continue;
      const std::set<int64_t>& found = usage.blocks[usage.blocks.contains(size.name) ? size.name : ""];
      names_.push_back(size.name);
      blocks_.emplace_back(found.begin(), found.end());
      ceilings_.push_back(size.scalar_example.value_or(max_extent));
    }
  }

  std::vector<Sizes> pick() {
    if (names_.empty()) return {{}};
    if (is_valid({}) && is_small({})) cases_.emplace_back();
    add([](size_t axis) { return prime(axis); });
    add([](size_t) { return 1; });
    for (size_t empty = 0; empty < names_.size(); ++empty)
      add([empty](size_t axis) { return axis == empty ? 0 : prime(axis); });
    size_t levels = 0;
    for (const std::vector<int64_t>& each : blocks_) levels = std::max(levels, each.size());
    for (size_t level = 0; level < levels; ++level) {
      add([&](size_t axis) { return near_block(axis, level, 1, 0); });
      // Each size gets one less and one more, while its neighbours get the opposite.
      for (const size_t turn : {0, 1})
        add([&](size_t axis) { return near_block(axis, level, 1, (axis + turn) % 2 == 0 ? -1 : 1); });
    }
    // Several trips of each loop, and several programs along each axis, for one size at a time.
    for (size_t wide = 0; wide < names_.size(); ++wide) {
      if (blocks_[wide].empty()) continue;
      const int64_t trips = blocks_[wide].back() <= 32 ? 6 : 2;
      add([&](size_t axis) { return axis == wide ? near_block(axis, levels, trips, 13) : prime(axis); });
    }
    return cases_;
  }

 private:
  static int64_t prime(size_t axis) {
    constexpr int64_t primes[] = {3, 2, 17, 5, 7, 11};
    return primes[axis % std::size(primes)];
  }

  /// A size that no block covers, such as a batch, stays small.
  int64_t near_block(size_t axis, size_t level, int64_t times, int64_t offset) const {
    const std::vector<int64_t>& blocks = blocks_[axis];
    return blocks.empty() ? (offset > 0 ? 2 : 1) : blocks[std::min(level, blocks.size() - 1)] * times + offset;
  }

  template <class SizeOf>
  void add(const SizeOf& size_of) {
    Sizes sizes;
    for (size_t axis = 0; axis < names_.size(); ++axis)
      sizes[names_[axis]] = std::min<int64_t>(size_of(axis), ceilings_[axis]);
    // Which size gives way changes from case to case, so that each keeps its awkward value in some.
    for (size_t step = 1; step < names_.size() && !is_small(sizes); ++step) {
      const size_t axis = (cases_.size() + step) % names_.size();
      if (axis != longest_axis(sizes) || sizes[names_[axis]] < 1024)
        sizes[names_[axis]] = std::min(sizes[names_[axis]], prime(axis));
    }
    if (repair(sizes) && std::find(cases_.begin(), cases_.end(), sizes) == cases_.end()) cases_.push_back(sizes);
  }

  size_t longest_axis(const Sizes& sizes) const {
    const auto shorter = [&sizes](const std::string& a, const std::string& b) { return sizes.at(a) < sizes.at(b); };
    return std::max_element(names_.begin(), names_.end(), shorter) - names_.begin();
  }

  /// Meets the requirements by rounding one size, or all, up to a multiple; or by taking one from `@example`.
  bool repair(Sizes& sizes) const {
    for (int64_t multiple = 1; multiple <= 1024; multiple *= 2) {
      for (size_t chosen = 0; chosen <= names_.size(); ++chosen) {
        Sizes rounded = sizes;
        for (size_t axis = 0; axis < names_.size(); ++axis) {
          int64_t& size = rounded[names_[axis]];
          if (chosen == axis || chosen == names_.size()) size = (size + multiple - 1) / multiple * multiple;
        }
        if (!is_valid(rounded) || (multiple > 1 && !is_small(rounded))) continue;
        sizes = rounded;
        return true;
      }
    }
    for (const std::string& name : names_) {
      Sizes fewer = sizes;
      fewer.erase(name);
      if (!is_valid(fewer) || !is_small(fewer) || fewer.empty()) continue;
      sizes = fewer;
      return true;
    }
    return false;
  }

  bool sketch(const Sizes& sizes, std::vector<Argument>& arguments) const {
    return inputs_.sketch(number_, {.sizes = sizes, .any_scalar = true, .optionals = true}, arguments).ok();
  }

  bool is_valid(const Sizes& sizes) const {
    std::vector<Argument> arguments;
    if (!sketch(sizes, arguments)) return false;
    const BoundArguments bound(instance_.signature, arguments);
    return bound.matches() && bound.first_unmet(instance_.signature.requirements) == nullptr &&
           pick_variant({instance_, bound}) != nullptr;
  }

  bool is_small(const Sizes& sizes) const {
    std::vector<Argument> arguments;
    if (!sketch(sizes, arguments)) return true;
    double elements = 0;
    for (const Argument& argument : arguments) {
      double count = 1;
      for (int axis = 0; axis < argument.rank; ++axis) count *= static_cast<double>(argument.shape[axis]);
      elements += count;
    }
    const BoundArguments bound(instance_.signature, arguments);
    double work = 1;
    for (size_t dim = 0; dim < instance_.signature.dims.size(); ++dim) work *= static_cast<double>(bound.dim(dim));
    return elements <= most_elements && work <= most_work;
  }

  const Inputs& inputs_;
  int number_;
  const plan::Instance& instance_;
  std::vector<std::string> names_;
  std::vector<std::vector<int64_t>> blocks_;  // For each of `names_`, smallest first.
  std::vector<int64_t> ceilings_;
  std::vector<Sizes> cases_;
};

}  // namespace

std::vector<Sizes> awkward_sizes(const Outline& outline, const Inputs& inputs, int instance) {
  return SizePicker(outline, inputs, instance).pick();
}

}  // namespace tile
