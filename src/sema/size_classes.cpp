#include "sema/size_classes.h"

#include <algorithm>
#include <bit>

#include "sema/host_expr.h"

namespace tile::sema {
namespace {

constexpr int64_t smallest_class = 256;

/// At coarseness 0 the capacities are 2^k and 3 * 2^(k-1). Above it, each is 2^coarseness times the one before.
std::vector<SizeClass> classes_of(const Demand& demand, int coarseness) {
  std::vector<SizeClass> classes;
  const auto add = [&](int64_t capacity) {
    const int64_t above = classes.empty() ? 0 : classes.back().capacity;
    if (above < demand.bound)
      classes.push_back({demand.dim, above, std::min(capacity, demand.bound), demand.is_rounded});
  };
  const int shift = demand.is_rounded ? 1 : std::max(coarseness, 1);
  for (int64_t power = demand.is_rounded ? 1 : smallest_class;; power <<= shift) {
    add(power);
    if (power >= demand.bound) return classes;
    if (coarseness == 0 && demand.is_taken_whole && power >= smallest_class) add(power / 2 * 3);
  }
}

}  // namespace

std::vector<std::vector<SizeClass>> size_classes(const std::vector<Demand>& demands, size_t wanted, size_t limit) {
  constexpr int coarsest = 8;
  std::vector<std::vector<SizeClass>> ladders;
  size_t count = 0;
  for (int coarseness = 0; coarseness <= coarsest && (count == 0 || count > wanted); ++coarseness) {
    ladders.clear();
    count = 1;
    for (const Demand& demand : demands) {
      count = std::min(count * ladders.emplace_back(classes_of(demand, coarseness)).size(), limit + 1);
    }
  }
  if (count > limit) return {};

  std::vector<std::vector<SizeClass>> combinations(count);
  size_t stride = count;
  for (const std::vector<SizeClass>& ladder : ladders) {
    stride /= ladder.size();
    for (size_t i = 0; i < count; ++i) combinations[i].push_back(ladder[i / stride % ladder.size()]);
  }
  return combinations;
}

Requirement requirement_of(const SizeClass& size_class, const std::string& dimension) {
  const Expr value = Expr::leaf(ExprOp::Dim, size_class.dim);
  Requirement fits{Expr::apply(ExprOp::Le, {value, size_class.capacity}),
                   dimension + " <= " + std::to_string(size_class.capacity)};
  if (!size_class.is_exact || size_class.capacity == 1) return fits;
  const auto half = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size_class.capacity)) / 2);
  return {both(Expr::apply(ExprOp::Gt, {value, half}), fits.condition),
          dimension + " > " + std::to_string(half) + " && " + fits.text};
}

}  // namespace tile::sema
