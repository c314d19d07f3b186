// The matrix product, summed in f64 or in wrapping 64-bit integers and then converted once.
#include <cfloat>
#include <cmath>
#include <utility>

#include "interp/pure_ops.h"

namespace tile::interp {
namespace {

/// What one row of the left operand, or one column of the right, holds.
struct Line {
  bool any_present = false;
  bool any_absent = false;
  bool any_open = false;
  bool any_non_finite = false;
  bool all_whole = true;
};

/// One operand. Its absent lanes are zeros.
class Factor {
 public:
  Factor(const Block& block, bool is_left) : block_(block) {
    ir::Shape kept = block.type.shape;
    kept[kept.size() - (is_left ? 1 : 2)] = 1;
    line_of_ = walk_lanes(block.type.shape, lane_steps(kept));
    lines_.resize(ir::lane_count(kept));
    for (size_t lane = 0; lane < block.size(); ++lane) {
      Line& line = lines_[line_of_[lane]];
      (block.present[lane] != 0 ? line.any_present : line.any_absent) = true;
      line.any_open = line.any_open || block.error(lane) > (is_float(block.type.dtype) ? DBL_MAX : 0);
    }
  }

  const Line& line(size_t index) const { return lines_[index]; }

  std::vector<uint64_t> wholes() const {
    std::vector<uint64_t> values(block_.size());
    for (size_t lane = 0; lane < values.size(); ++lane) {
      if (block_.present[lane] != 0) values[lane] = static_cast<uint64_t>(block_.whole(lane));
    }
    return values;
  }

  std::vector<double> reals() const {
    std::vector<double> values = block_.reals();
    for (size_t lane = 0; lane < values.size(); ++lane) {
      if (block_.present[lane] == 0) values[lane] = 0;
    }
    return values;
  }

  /// The magnitudes of `values`. Also notes what kind of numbers each line holds.
  std::vector<double> magnitudes(std::vector<double> values) {
    for (size_t lane = 0; lane < values.size(); ++lane) {
      Line& line = lines_[line_of_[lane]];
      line.all_whole = line.all_whole && is_whole(values[lane]);
      line.any_non_finite = line.any_non_finite || !std::isfinite(values[lane]);
      values[lane] = std::abs(values[lane]);
    }
    return values;
  }

  /// Adds each lane's error to its magnitude, and what cutting it to tf32 may lose.
  std::vector<double> upper_limits(std::vector<double> magnitudes, bool tf32) const {
    constexpr uint64_t below_tf32 = 0x1fff;
    for (size_t lane = 0; lane < magnitudes.size(); ++lane) {
      const bool is_cut = tf32 && ((block_.bits[lane] & below_tf32) != 0 || block_.error(lane) > 0);
      magnitudes[lane] = (magnitudes[lane] + block_.error(lane)) * (is_cut ? 1 + 0x1p-10 : 1);
    }
    return magnitudes;
  }

 private:
  const Block& block_;
  std::vector<int64_t> line_of_;
  std::vector<Line> lines_;
};

class Product {
 public:
  Product(const ir::Type& type, const Block& a, const Block& b)
      : result_(type),
        a_(a, true),
        b_(b, false),
        operand_type_(a.type.dtype),
        operands_are_exact_(a.is_exact() && b.is_exact()),
        rows_(type.shape[type.shape.size() - 2]),
        columns_(type.shape.back()),
        depth_(a.type.shape.back()) {}

  Block compute(ir::Precision precision, bool bound_errors) && {
    if (is_float(operand_type_)) {
      std::vector<double> a = a_.reals();
      std::vector<double> b = b_.reals();
      const std::vector<double> sums = multiply(a, b);
      result_.set_reals(sums);
      if (bound_errors) bound(sums, a_.magnitudes(std::move(a)), b_.magnitudes(std::move(b)), precision);
    } else {
      result_.bits = multiply(a_.wholes(), b_.wholes());
      for (uint64_t& bits : result_.bits) bits = Scalar::from_unsigned(result_.type.dtype, bits).bits;
    }
    for_each_lane([&](size_t lane, const Line& row, const Line& column) {
      if (!row.any_present || !column.any_present) result_.set_absent(lane);
      const bool is_fed = (row.any_present || row.any_open) && (column.any_present || column.any_open);
      // An absent row still meets an infinity in the column, if the product is added to a lane that is present.
      const bool meets_non_finite =
          (!row.any_present && column.any_non_finite) || (!column.any_present && row.any_non_finite);
      if (meets_non_finite || (is_fed && (row.any_open || column.any_open))) result_.set_error(lane, unspecified);
    });
    return std::move(result_);
  }

 private:
  /// `row` counts across the batch.
  template <class Visit>
  void for_each_lane(Visit visit) const {
    for (size_t row = 0; row < result_.size() / columns_; ++row) {
      const size_t first_column = row / rows_ * columns_;
      for (size_t j = 0; j < columns_; ++j) visit(row * columns_ + j, a_.line(row), b_.line(first_column + j));
    }
  }

  template <class T>
  std::vector<T> multiply(const std::vector<T>& a, const std::vector<T>& b) const {
    std::vector<T> sums(result_.size());
    const size_t columns = columns_;  // Lets the inner loop vectorise.
    for (size_t row = 0; row < sums.size() / columns; ++row) {
      T* sum = &sums[row * columns];
      for (size_t k = 0; k < depth_; ++k) {
        const T left = a[row * depth_ + k];
        const T* right = &b[(row / rows_ * depth_ + k) * columns];
        for (size_t j = 0; j < columns; ++j) sum[j] += left * right[j];
      }
    }
    return sums;
  }

  void bound(const std::vector<double>& sums, const std::vector<double>& a, const std::vector<double>& b,
             ir::Precision precision) {
    const bool tf32 = precision == ir::Precision::Tf32;
    const std::vector<double> masses = multiply(a, b);
    const std::vector<double> uppers =
        operands_are_exact_ && !tf32 ? masses : multiply(a_.upper_limits(a, tf32), b_.upper_limits(b, tf32));
    const Accumulation rounding = Accumulation::of_dot(operand_type_, result_.type.dtype, static_cast<int64_t>(depth_));

    for_each_lane([&](size_t lane, const Line& row, const Line& column) {
      const double inherited = uppers[lane] - masses[lane];
      double error = 0;
      if (row.any_non_finite || column.any_non_finite) {
        if (row.any_absent || column.any_absent || !operands_are_exact_) error = unspecified;
      } else if (uppers[lane] > rounding.largest) {
        error = unspecified;
      } else if (inherited > 0 || !row.all_whole || !column.all_whole || !rounding.adds_exactly(masses[lane])) {
        error = rounding.settle(sums[lane], inherited + rounding.count * rounding.epsilon * uppers[lane]);
      }
      result_.set_error(lane, error);
    });
  }

  Block result_;
  Factor a_;
  Factor b_;
  DType operand_type_;
  bool operands_are_exact_;
  size_t rows_;
  size_t columns_;
  size_t depth_;
};

}  // namespace

Block dot(const ir::Op& op, const ir::Type& type, const Operands& operands, bool bound_errors) {
  return Product(type, *operands[0], *operands[1]).compute(op.attrs.precision, bound_errors);
}

}  // namespace tile::interp
