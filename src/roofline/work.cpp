// Counts a launch's bytes and operations from block IR.
#include "roofline/work.h"

#include <algorithm>
#include <numeric>

#include "roofline/lanes.h"

namespace tile::roofline {
namespace {

using ir::Op;
using ir::OpKind;

constexpr int64_t most_visits = 1'000'000;  // After this many ops, each loop gets one sample.

/// Trip number `trip` stands for `weight` trips.
struct Sample {
  int64_t trip = 0;
  double weight = 1;
};

std::vector<Sample> sample(int64_t trips) {
  constexpr int64_t all_up_to = 6;
  std::vector<Sample> samples;
  for (int64_t trip = 0; trips <= all_up_to && trip < trips; ++trip) samples.push_back({trip});
  if (trips <= all_up_to) return samples;
  const int64_t between = trips - 2;
  const double weight = static_cast<double>(between) / 4;
  const int64_t near = 1 + between / 8;
  const int64_t far = (near + between / 4) | 1;
  const int64_t last = trips - 1;
  return {{0}, {near, weight}, {far, weight}, {last - far, weight}, {last - near, weight}, {last}};
}

double product(const ir::Shape& counts) {
  return std::accumulate(counts.begin(), counts.end(), 1.0,
                         [](double all, int64_t count) { return all * static_cast<double>(count); });
}

double sum(const std::array<double, pipe_count>& counts) { return std::accumulate(counts.begin(), counts.end(), 0.0); }

int plain_pipe(DType dtype) { return static_cast<int>(dtype == DType::F64 ? Pipe::F64 : Pipe::F32); }

int product_pipe(DType dtype, ir::Precision precision) {
  if (precision == ir::Precision::Tf32) return static_cast<int>(Pipe::Tf32);
  if (precision == ir::Precision::F16) return static_cast<int>(Pipe::F16Sums);
  if (dtype == DType::BF16) return static_cast<int>(Pipe::Bf16);
  if (dtype == DType::F16) return static_cast<int>(Pipe::F16);
  return bit_width(dtype) <= 8 ? static_cast<int>(Pipe::I8) : plain_pipe(dtype);
}

/// Conversions and selections only move numbers about.
bool is_arithmetic(OpKind kind) { return kind >= OpKind::Neg && kind <= OpKind::Erf; }

class Counter {
 public:
  Counter(const ir::Kernel& kernel, const BoundArguments& arguments)
      : kernel_(kernel), arguments_(arguments), lanes_(kernel, arguments), traffic_(kernel.signature.params.size()) {}

  Work run() {
    grid(0, 1);
    for (size_t param = 0; param < traffic_.size(); ++param) {
      const Argument& tensor = arguments_[param];
      const double size = product({tensor.shape, tensor.shape + tensor.rank});
      for (const double elements : {traffic_[param].loaded, traffic_[param].stored}) {
        work_.bytes += std::min(elements, size) * bit_width(tensor.dtype) / 8;
        work_.accesses += elements;
      }
    }
    return work_;
  }

 private:
  struct Traffic {
    double loaded = 0;
    double stored = 0;
  };

  std::vector<Sample> samples(int64_t trips) const {
    return visits_ < most_visits || trips <= 0 ? sample(trips)
                                               : std::vector<Sample>{{trips / 2, static_cast<double>(trips)}};
  }

  void grid(size_t axis, double weight) {
    if (axis == kernel_.grid.size()) {
      region(kernel_.body, weight);
      return;
    }
    for (const Sample& each : samples(arguments_.integer(kernel_.grid[axis]))) {
      lanes_.set_program(static_cast<int>(axis), each.trip);
      grid(axis + 1, weight * each.weight);
    }
  }

  /// Gives the `break`, `continue` or `return` that surely leaves it early, or null.
  const Op* region(const ir::Region& body, double weight) {
    for (const ir::OpId id : body.ops) {
      const Op& op = kernel_[id];
      ++visits_;
      if (op.op_class() != ir::OpClass::Control) {
        lanes_.visit(op);
        count(op, weight);
      } else if (const Op* exit = control(op, weight)) {
        return exit;
      }
    }
    return nullptr;
  }

  const Op* control(const Op& op, double weight) {
    if (op.regions.empty()) return &op;
    if (op.kind == OpKind::For) return loop(op, weight);
    if (op.kind != OpKind::If) {
      work_.depends_on_data |= op.kind == OpKind::Loop;
      return past(op, region(op.regions[0], weight));
    }
    if (const std::optional<int64_t> condition = lanes_[op.operands[0]].uniform()) {
      return region(op.regions[*condition != 0 ? 0 : 1], weight);
    }
    work_.depends_on_data = true;
    for (const ir::Region& side : op.regions) region(side, weight / 2);
    return nullptr;
  }

  static const Op* past(const Op& op, const Op* exit) {
    return exit != nullptr && exit->kind != OpKind::Return && exit->attrs.label == op.attrs.label ? nullptr : exit;
  }

  const Op* loop(const Op& op, double weight) {
    const ir::Region& body = op.regions[0];
    const std::optional<int64_t> lo = lanes_[op.operands[0]].first;
    const std::optional<int64_t> hi = lanes_[op.operands[1]].first;
    const std::optional<int64_t> step = lanes_[op.operands[2]].first;
    if (!lo || !hi || !step) {
      work_.depends_on_data = true;
      lanes_.set_counter(body.params[0], std::nullopt);
      return past(op, region(body, weight));
    }
    const bool is_empty = *step <= 0 && kernel_.def(op.operands[2]).kind != OpKind::Const;
    const int64_t trips =
        arguments_.integer(Expr::apply(ExprOp::CeilDiv, {Expr::apply(ExprOp::Sub, {*hi, *lo}), *step}));
    for (const Sample& each : samples(is_empty ? 0 : trips)) {
      lanes_.set_counter(body.params[0], *lo + each.trip * *step);
      const Op* exit = region(body, weight * each.weight);
      if (exit != nullptr && (exit->kind != OpKind::Continue || past(op, exit) != nullptr)) return past(op, exit);
    }
    return nullptr;
  }

  void count(const Op& op, double weight) {
    if (op.is_access()) return count_access(op, weight);
    if (op.kind == OpKind::Dot) {
      const double depth = static_cast<double>(lanes_[op.operands[0]].live.back());
      work_.products[product_pipe(kernel_.dtype(op.operands[0]), op.attrs.precision)] +=
          weight * 2 * depth * product(lanes_[op.result()].live);
      return;
    }
    const bool folds = op.kind == OpKind::Reduce || op.kind == OpKind::Scan;
    if (!folds && !is_arithmetic(op.kind)) return;
    const ir::ValueId value = folds ? op.operands[0] : op.result();
    const bool accumulates = op.kind == OpKind::Add && kernel_.def(op.operands[1]).kind == OpKind::Dot;
    if (!is_float(kernel_.dtype(value)) || accumulates) return;
    work_.others[plain_pipe(kernel_.dtype(value))] +=
        weight * (op.kind == OpKind::Fma ? 2 : 1) * product(lanes_[value].live);
  }

  void count_access(const Op& op, double weight) {
    if (!arguments_[op.attrs.param].given() || lanes_[op.mask()].uniform() == 0) return;
    const double elements = weight * product(lanes_.accessed(op));
    if (op.kind != OpKind::Store) traffic_[op.attrs.param].loaded += elements;
    if (op.kind != OpKind::Load) traffic_[op.attrs.param].stored += elements;
  }

  const ir::Kernel& kernel_;
  const BoundArguments& arguments_;
  LaneTracker lanes_;
  std::vector<Traffic> traffic_;
  Work work_;
  int64_t visits_ = 0;
};

}  // namespace

double Work::operations() const { return sum(products) > 0 ? sum(products) : sum(others); }

Work& Work::operator+=(const Work& other) {
  bytes += other.bytes;
  accesses += other.accesses;
  depends_on_data |= other.depends_on_data;
  for (int pipe = 0; pipe < pipe_count; ++pipe) {
    products[pipe] += other.products[pipe];
    others[pipe] += other.others[pipe];
  }
  return *this;
}

Work count_work(const ir::Kernel& kernel, const BoundArguments& arguments) { return Counter(kernel, arguments).run(); }

}  // namespace tile::roofline
