#include "passes/coalescing.h"

#include <algorithm>
#include <map>
#include <set>

#include "passes/frames.h"
#include "tile/core/concat.h"
#include "tile/core/scalar.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int64_t typical_size = 4096;
constexpr int max_sample_depth = 32;

/// An access's offset at one position along one axis, in the second program and on the second trip.
class OffsetSample {
 public:
  OffsetSample(const ir::Kernel& kernel, int axis, int64_t position)
      : kernel_(kernel), axis_(axis), position_(position) {}

  /// Nothing if it depends on data that varies along the axis.
  std::optional<int64_t> offset(const Op& access, int inner) {
    const Param& param = kernel_.signature.params[access.attrs.param];
    const int rank = static_cast<int>(access.indices().size());
    uint64_t sum = 0;
    uint64_t stride = 1;
    for (int turn = rank - 1; turn >= 0; --turn) {
      const int axis = turn == rank - 1 ? inner : turn == inner ? rank - 1 : turn;
      sum += stride * static_cast<uint64_t>(at(access.indices()[axis], 0));
      const bool is_constant = !param.shape.empty() && param.shape[axis].nodes().back().op == ExprOp::Int;
      stride *= is_constant ? param.shape[axis].nodes().back().value : typical_size;
    }
    return is_known_ ? std::optional(static_cast<int64_t>(sum)) : std::nullopt;
  }

 private:
  int64_t at(ValueId value, int depth) {
    if (const auto known = values_.find(value); known != values_.end()) return known->second;
    const std::optional<int64_t> result = depth < max_sample_depth ? compute(value, depth + 1) : std::nullopt;
    if (!result && position_ != 0 && varies_along(kernel_, value, axis_)) is_known_ = false;
    return values_[value] = result.value_or(typical_size);
  }

  std::optional<int64_t> compute(ValueId value, int depth) {
    const Op& op = kernel_.def(value);
    const auto operand = [&](size_t index) -> Wide { return at(op.operands[index], depth); };
    if (is_float(kernel_.dtype(value))) return std::nullopt;
    switch (op.kind) {
      case OpKind::Const: return Scalar{kernel_.dtype(value), op.attrs.bits}.to_int();
      case OpKind::ProgramId: return 1;
      case OpKind::For: return operand(0) + operand(2);
      case OpKind::Iota: return operand(0) + (varies_along(kernel_, value, axis_) ? position_ : 0);
      case OpKind::Within:
      case OpKind::Cast:
      case OpKind::Broadcast:
      case OpKind::Convert: return operand(0);
      case OpKind::Neg: return -operand(0);
      case OpKind::Where: return operand(0) != 0 ? operand(1) : operand(2);
      case OpKind::Add: return operand(0) + operand(1);
      case OpKind::Sub: return operand(0) - operand(1);
      case OpKind::Mul: return operand(0) * operand(1);
      case OpKind::Div: return operand(1) == 0 ? 0 : operand(0) / operand(1);
      case OpKind::Mod: return operand(1) == 0 ? 0 : operand(0) % operand(1);
      case OpKind::Shl: return operand(0) * (Wide{1} << (operand(1) & 63));
      case OpKind::Shr: return operand(0) >> (operand(1) & 63);
      case OpKind::And: return operand(0) & operand(1);
      case OpKind::Or: return operand(0) | operand(1);
      case OpKind::Xor: return operand(0) ^ operand(1);
      case OpKind::Minimum: return std::min(operand(0), operand(1));
      case OpKind::Maximum: return std::max(operand(0), operand(1));
      case OpKind::Lt: return operand(0) < operand(1);
      case OpKind::Le: return operand(0) <= operand(1);
      default: return std::nullopt;
    }
  }

  const ir::Kernel& kernel_;
  int axis_;
  int64_t position_;
  bool is_known_ = true;
  std::map<ValueId, int64_t> values_;
};

/// How far, in elements, each of some position bits moves an address.
struct Distances {
  std::set<Wide> known;
  int unknown = 0;

  void add(std::optional<Wide> distance) {
    if (!distance) ++unknown;
    if (distance.value_or(0) != 0) known.insert(*distance < 0 ? -*distance : *distance);
  }

  int64_t elements() const { return int64_t{1} << (known.size() + unknown); }

  int used_bits(int element_bits) const {
    constexpr int whole = 8 * sector_bytes;
    int64_t near_span = 1;
    int far = unknown;
    for (const Wide distance : known) {
      if (distance * element_bits < whole) {
        near_span += static_cast<int64_t>(distance);
      } else {
        ++far;
      }
    }
    const int64_t sectors = (near_span * element_bits + whole - 1) / whole << far;
    return sectors == 1 ? whole : static_cast<int>(std::min<int64_t>(elements() * element_bits / sectors, whole));
  }
};

}  // namespace

Coalescing find_coalescing(const ir::Kernel& kernel, const PassContext& context, ir::OpId access) {
  const Op& op = kernel[access];
  const ir::Shape shape = frame_shape(kernel, op);
  const layout::Layout& frame = context.schedule.frames.get(access);
  const int contiguous = context.assumptions.contiguous_axis(kernel.signature, op.attrs.param);
  const int inner = contiguous >= 0 ? contiguous : static_cast<int>(op.indices().size()) - 1;
  const int64_t origin = *OffsetSample(kernel, 0, 0).offset(op, inner);
  Distances in_block;
  Distances in_warp;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const layout::Steps steps = layout::axis_steps(shape, axis);
    for (size_t bit = 0; bit < steps.size(); ++bit) {
      std::optional<Wide> distance = OffsetSample(kernel, axis, int64_t{1} << bit).offset(op, inner);
      if (distance) *distance -= origin;
      in_block.add(distance);
      if (frame && (layout::contains(frame.registers, steps[bit]) || layout::contains(frame.lanes(), steps[bit])))
        in_warp.add(distance);
    }
  }
  // What a warp leaves of a sector is lost, unless its share is so small that its neighbours' are beside it in time.
  const Distances& together = in_warp.elements() >= layout::warp_size ? in_warp : in_block;
  const int bits = bit_width(kernel.signature.params[op.attrs.param].dtype);
  return {together.used_bits(bits), in_block.elements() * bits, together.unknown > 0};
}

void remark_on_access(const ir::Kernel& kernel, PassContext& context, ir::OpId access, std::string_view what, int bits,
                      std::string_view how) {
  const Op& op = kernel[access];
  const bool is_coalesced = find_coalescing(kernel, context, access).is_coalesced();
  Remark& remark = context.decided(op, concat(what, " of `", kernel.signature.params[op.attrs.param].name, "`: ", bits,
                                              " bits a thread", is_coalesced ? ", coalesced" : "", how));
  remark.topic = "access";
  remark.figures = {{"bits", bits}, {"coalesced", is_coalesced}};
}

}  // namespace tile::passes
