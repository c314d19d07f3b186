// Reductions, scans and histograms.
#include <algorithm>
#include <cmath>
#include <utility>

#include "interp/pure_ops.h"

namespace tile::interp {
namespace {

using ir::OpKind;
using ir::Reduction;

// Each accumulator folds one line of lanes. `add` takes a present lane and its position in the line, and `write`, which
// comes after some `add`, puts the result so far into a lane of the results.

class WholeTotal {
 public:
  WholeTotal(const Block& input, bool multiplies)
      : input_(input), kind_(multiplies ? OpKind::Mul : OpKind::Add), total_(multiplies ? 1 : 0) {}

  void add(size_t lane, size_t /*position*/) {
    total_ = whole_result(kind_, input_.type.dtype, total_, input_.bits[lane]);
    is_exact_ = is_exact_ && input_.error(lane) == 0;
  }

  void write(std::vector<Block>& results, size_t lane) const {
    results[0].bits[lane] = total_;
    results[0].set_error(lane, is_exact_ ? 0 : unspecified);
  }

 private:
  const Block& input_;
  OpKind kind_;
  uint64_t total_;
  bool is_exact_ = true;
};

/// The factors of a float product whose order is open.
class ProductBound {
 public:
  void add(double factor, double error) {
    const double magnitude = std::abs(factor);
    is_exact_ = is_exact_ && error == 0;
    all_whole_ = all_whole_ && is_whole(factor);
    upper_ *= magnitude + error;
    if (std::isfinite(factor) && magnitude + error > 0) (magnitude + error > 1 ? growth_ : decay_) *= magnitude + error;
    ++factors_;
  }

  double error(double product, const Rounding& rounding) const {
    if (is_exact_ && (factors_ == 1 || (all_whole_ && rounding.adds_exactly(growth_)))) return 0;
    const bool may_leave_range = growth_ > rounding.largest || decay_ * rounding.epsilon < rounding.smallest;
    if (may_leave_range || !std::isfinite(product)) return is_exact_ && !may_leave_range ? 0 : unspecified;
    return rounding.settle(product, upper_ - std::abs(product) + factors_ * rounding.epsilon * upper_);
  }

 private:
  double upper_ = 1;
  double growth_ = 1;  ///< The largest and smallest magnitudes that any order can pass through.
  double decay_ = 1;
  double factors_ = 0;
  bool is_exact_ = true;
  bool all_whole_ = true;
};

/// Accumulates in f64, and rounds once.
template <class Bound, class Operation>
class RealTotal {
 public:
  RealTotal(const Block& input, double identity, bool bound_errors)
      : input_(input), rounding_(Rounding::of(input.type.dtype)), bound_errors_(bound_errors), total_(identity) {}

  void add(size_t lane, size_t /*position*/) {
    const double value = input_.scalar(lane).to_double();
    total_ = Operation()(total_, value);
    if (bound_errors_) bound_.add(value, input_.error(lane));
  }

  void write(std::vector<Block>& results, size_t lane) const {
    results[0].bits[lane] = Scalar::from_double(input_.type.dtype, total_).bits;
    if (bound_errors_) results[0].set_error(lane, bound_.error(total_, rounding_));
  }

 private:
  const Block& input_;
  Rounding rounding_;
  bool bound_errors_;
  double total_;
  Bound bound_;
};

/// Finds the first NaN, or else the first of the largest or smallest values. `any` and `all` are its case for bool.
class Extreme {
 public:
  Extreme(const Block& input, Reduction reduction)
      : input_(input),
        sign_(reduction == Reduction::Max || reduction == Reduction::ArgMax || reduction == Reduction::Any ? 1 : -1),
        gives_position_(reduction == Reduction::ArgMax || reduction == Reduction::ArgMin) {}

  void add(size_t lane, size_t position) {
    if (lanes_.empty() || beats(lane, best_)) {
      best_ = lane;
      position_ = position;
    }
    lanes_.push_back(lane);
  }

  void write(std::vector<Block>& results, size_t lane) const {
    results[0].bits[lane] = gives_position_ ? position_ : input_.bits[best_];
    if (!input_.is_exact()) results[0].set_error(lane, error());
  }

 private:
  double score(size_t lane) const { return sign_ * input_.scalar(lane).to_double(); }

  bool beats(size_t lane, size_t rival) const {
    if (!is_float(input_.type.dtype)) return sign_ * input_.whole(lane) > sign_ * input_.whole(rival);
    return !std::isnan(score(rival)) && !(score(lane) <= score(rival));
  }

  double error() const {
    const double best = score(best_);
    if (!std::isfinite(best)) return 0;
    double bound = gives_position_ ? 0 : input_.error(best_);
    for (const size_t lane : lanes_) {
      const double lead = best - score(lane);
      const double slack = input_.error(lane) + input_.error(best_);
      if (gives_position_ && lane != best_ && slack > 0 && lead <= slack) return unspecified;
      if (!gives_position_) bound = std::max(bound, input_.error(lane) - lead);
    }
    return bound;
  }

  const Block& input_;
  int sign_;
  bool gives_position_;
  std::vector<size_t> lanes_;
  size_t best_ = 0;
  size_t position_ = 0;
};

class Custom {
 public:
  Custom(const Operands& inputs, const Combine& combine) : inputs_(inputs), combine_(combine) {}

  void add(size_t lane, size_t /*position*/) {
    for (const Block* input : inputs_) parts_.emplace_back(input->scalar(lane)).set_error(0, input->error(lane));
    if (parts_.size() > inputs_.size()) parts_ = combine_(std::move(parts_));
  }

  void write(std::vector<Block>& results, size_t lane) const {
    for (size_t part = 0; part < results.size(); ++part) results[part].copy_lane(lane, parts_[part], 0);
  }

 private:
  const Operands& inputs_;
  const Combine& combine_;
  std::vector<Block> parts_;
};

/// Splits the operands into the lines that are folded, and takes care of presence.
class Lines {
 public:
  Lines(const ir::Op& op, const Operands& inputs, std::vector<Block>& results)
      : inputs_(inputs), results_(results), scans_(op.kind == OpKind::Scan) {
    ir::Shape across = inputs[0]->type.shape;
    ir::Shape along(across.size(), 1);
    const std::vector<int64_t> steps = lane_steps(across);
    for (const int64_t axis : scans_ ? std::vector<int64_t>{op.attrs.axis} : op.attrs.axes) {
      std::swap(across[axis], along[axis]);
    }
    starts_ = walk_lanes(across, steps);
    offsets_ = walk_lanes(along, steps);
    if (op.attrs.reverse) std::reverse(offsets_.begin(), offsets_.end());
  }

  /// Each line gets a copy of `fresh`.
  template <class Accumulator>
  void fold(const Accumulator& fresh) {
    for (size_t line = 0; line < starts_.size(); ++line) {
      Accumulator accumulator = fresh;
      bool any_present = false;
      bool any_open = false;
      for (size_t position = 0; position < offsets_.size(); ++position) {
        const size_t lane = starts_[line] + offsets_[position];
        const bool present = !any_input([&](const Block* input) { return input->present[lane] == 0; });
        const bool open = any_input([&](const Block* input) { return input->error(lane) == unspecified; });
        if (present) accumulator.add(lane, position);
        any_present = any_present || present;
        any_open = any_open || open;
        if (scans_) write(accumulator, lane, present, present ? any_open : open);
      }
      if (!scans_) write(accumulator, line, any_present, any_open);
    }
  }

 private:
  template <class Test>
  bool any_input(Test test) const {
    return std::any_of(inputs_.begin(), inputs_.end(), test);
  }

  template <class Accumulator>
  void write(const Accumulator& accumulator, size_t lane, bool present, bool open) {
    if (present) accumulator.write(results_, lane);
    for (Block& result : results_) {
      if (!present) result.set_absent(lane);
      if (open) result.set_error(lane, unspecified);
    }
  }

  const Operands& inputs_;
  std::vector<Block>& results_;
  bool scans_;
  std::vector<int64_t> starts_;
  std::vector<int64_t> offsets_;
};

}  // namespace

void fold(const ir::Op& op, const Operands& operands, std::vector<Block>& results, const Combine& combine,
          bool bound_errors) {
  Lines lines(op, operands, results);
  const Block& input = *operands.front();
  const Reduction reduction = op.attrs.reduction;
  if (reduction == Reduction::Custom) return lines.fold(Custom(operands, combine));
  if (reduction != Reduction::Sum && reduction != Reduction::Prod) return lines.fold(Extreme(input, reduction));
  if (!is_float(input.type.dtype)) return lines.fold(WholeTotal(input, reduction == Reduction::Prod));
  if (reduction == Reduction::Sum) return lines.fold(RealTotal<SumBound, std::plus<>>(input, 0, bound_errors));
  lines.fold(RealTotal<ProductBound, std::multiplies<>>(input, 1, bound_errors));
}

Block histogram(const ir::Type& type, const Block& values) {
  Block counts(type);
  double doubtful = 0;
  for (size_t lane = 0; lane < values.size(); ++lane) {
    if (values.present[lane] != 0 && values.bits[lane] < counts.size()) ++counts.bits[values.bits[lane]];
    if (values.error(lane) > 0) ++doubtful;
  }
  for (size_t bin = 0; bin < counts.size(); ++bin) counts.set_error(bin, doubtful);
  return counts;
}

}  // namespace tile::interp
