#include "layout/layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tile::layout {

int log2(int64_t power) { return std::countr_zero(static_cast<uint64_t>(power)); }

int index_bits(const Extents& shape) {
  int bits = 0;
  for (const int64_t extent : shape) bits += log2(extent);
  return bits;
}

Steps axis_steps(const Extents& shape, int axis) {
  const int low = index_bits({shape.begin() + axis + 1, shape.end()});
  Steps steps(log2(shape[axis]));
  for (size_t bit = 0; bit < steps.size(); ++bit) steps[bit] = Step{1} << (low + bit);
  return steps;
}

Step combined(std::span<const Step> steps) {
  return std::accumulate(steps.begin(), steps.end(), Step{0}, [](Step all, Step step) { return all | step; });
}

bool contains(std::span<const Step> steps, Step step) {
  return std::find(steps.begin(), steps.end(), step) != steps.end();
}

Steps without(std::span<const Step> steps, Step unwanted) {
  Steps kept;
  std::copy_if(steps.begin(), steps.end(), std::back_inserter(kept),
               [&](Step step) { return (step & ~unwanted) != 0; });
  return kept;
}

Steps joined(Steps first, std::span<const Step> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Step LinearMap::operator()(Step bits) const {
  Step result = 0;
  for (size_t bit = 0; bit < images.size(); ++bit) {
    if ((bits >> bit & 1) != 0) result ^= images[bit];
  }
  return result;
}

LinearMap axis_map(const Extents& from, const Extents& to, std::span<const int64_t> axes) {
  LinearMap map{Steps(index_bits(from))};
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (axes[axis] < 0) continue;
    const Steps sources = axis_steps(from, static_cast<int>(axes[axis]));
    const Steps targets = axis_steps(to, static_cast<int>(axis));
    for (size_t bit = 0; bit < std::min(sources.size(), targets.size()); ++bit) {
      map.images[log2(sources[bit])] = targets[bit];
    }
  }
  return map;
}

LinearMap projection(const Extents& from, const Extents& to) {
  std::vector<int64_t> axes(to.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axis_map(from, to, axes);
}

Step Layout::position(int reg, int thread) const {
  return LinearMap{registers}(reg) ^ LinearMap { threads }(thread);
}

uint32_t Layout::copies() const {
  uint32_t mask = 0;
  for (size_t bit = 0; bit < threads.size(); ++bit) {
    if (threads[bit] == 0) mask |= 1U << bit;
  }
  return mask;
}

Layout Layout::through(const LinearMap& map) const {
  Layout result;
  for (const Step step : registers) {
    if (map(step) != 0) result.registers.push_back(map(step));
  }
  for (const Step step : threads) result.threads.push_back(map(step));
  return result;
}

Layout blocked(const Extents& shape, int axis, int width, int warps) {
  const int thread_bits = lane_bits + log2(warps);
  Steps along;
  Steps across;
  for (int other = static_cast<int>(shape.size()) - 1; other >= 0; --other) {
    Steps& group = other == axis ? along : across;
    group = joined(group, axis_steps(shape, other));
  }
  const auto take = [](Steps& first, Steps& second) {
    Steps& from = first.empty() ? second : first;
    if (from.empty()) return Step{0};
    const Step step = from.front();
    from.erase(from.begin());
    return step;
  };

  Layout layout;
  const int vector_bits = std::min({log2(width), static_cast<int>(along.size()), index_bits(shape) - thread_bits});
  for (int bit = 0; bit < vector_bits; ++bit) layout.registers.push_back(take(along, across));
  for (int bit = 0; bit < lane_bits; ++bit) layout.threads.push_back(take(along, across));
  for (int bit = lane_bits; bit < thread_bits; ++bit) layout.threads.push_back(take(across, along));
  layout.registers = joined(joined(layout.registers, along), across);
  return layout;
}

std::string describe(const Layout& layout, const Extents& shape) {
  std::string text;
  const auto list = [&](const char* label, std::span<const Step> steps) {
    if (steps.empty()) return;
    text += (text.empty() ? "" : " ") + std::string(label);
    for (const Step step : steps) {
      text += " (";
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const int low = index_bits({shape.begin() + static_cast<int>(axis) + 1, shape.end()});
        text += (axis == 0 ? "" : ",") + std::to_string(step >> low & (shape[axis] - 1));
      }
      text += ")";
    }
  };
  list("registers", layout.registers);
  list("lanes", layout.lanes());
  list("warps", std::span(layout.threads).subspan(lane_bits));
  return text;
}

}  // namespace tile::layout
