// A value at run time, and the walks over its lanes that many ops share.
#include "interp/block.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "tile/core/float_formats.h"

namespace tile::interp {
namespace {

template <class From, class To, class Convert>
void convert_all(const std::vector<From>& from, std::vector<To>& to, Convert convert) {
  std::transform(from.begin(), from.end(), to.begin(), convert);
}

}  // namespace

Block::Block(ir::Type of) : type(std::move(of)), bits(ir::lane_count(type.shape)), present(bits.size(), 1) {}

Block::Block(Scalar value) : type{value.dtype, {}}, bits{value.bits}, present{1} {}

std::vector<double> Block::reals() const {
  std::vector<double> values(size());
  if (type.dtype == DType::F32) {
    convert_all(bits, values, [](uint64_t lane) { return std::bit_cast<float>(static_cast<uint32_t>(lane)); });
  } else if (type.dtype == DType::F16) {
    convert_all(bits, values, [](uint64_t lane) { return f16_format.to_double(static_cast<uint32_t>(lane)); });
  } else {
    convert_all(bits, values, [&](uint64_t lane) { return Scalar{type.dtype, lane}.to_double(); });
  }
  return values;
}

void Block::set_reals(const std::vector<double>& values) {
  if (type.dtype == DType::F32) {
    convert_all(values, bits, [](double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); });
  } else {
    convert_all(values, bits, [&](double value) { return Scalar::from_double(type.dtype, value).bits; });
  }
}

std::string Block::to_string() const {
  std::string text(type.shape.size(), '[');
  for (size_t lane = 0; lane < size(); ++lane) {
    text += present[lane] != 0 ? scalar(lane).to_string() : "_";
    size_t ended = 0;  // The axes, from the innermost, on which this lane is the last.
    for (size_t span = 1; ended < type.shape.size(); ++ended) {
      span *= type.shape[type.shape.size() - 1 - ended];
      if ((lane + 1) % span != 0) break;
    }
    text.append(ended, ']');
    if (lane + 1 < size()) text.append(", ").append(ended, '[');
  }
  return text;
}

std::vector<int64_t> lane_steps(const ir::Shape& shape) {
  std::vector<int64_t> steps(shape.size());
  int64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0; step *= shape[axis]) steps[axis] = shape[axis] == 1 ? 0 : step;
  return steps;
}

std::vector<int64_t> walk_lanes(const ir::Shape& shape, const std::vector<int64_t>& steps, int64_t start) {
  std::vector<int64_t> lanes(ir::lane_count(shape), start);
  int64_t done = 1;  // Each axis repeats the walk of those inside it.
  for (size_t axis = shape.size(); axis-- > 0; done *= shape[axis]) {
    for (int64_t lane = done; lane < done * shape[axis]; ++lane) lanes[lane] = lanes[lane - done] + steps[axis];
  }
  return lanes;
}

Block pick(const Block& from, const ir::Shape& shape, const std::vector<int64_t>& lanes) {
  Block result({from.type.dtype, shape});
  convert_all(lanes, result.bits, [&](int64_t lane) { return from.bits[lane]; });
  convert_all(lanes, result.present, [&](int64_t lane) { return from.present[lane]; });
  if (!from.is_exact()) {
    result.errors.resize(lanes.size());
    convert_all(lanes, result.errors, [&](int64_t lane) { return from.errors[lane]; });
  }
  return result;
}

Block stretched(const Block& block, const ir::Shape& shape) {
  std::vector<int64_t> steps = lane_steps(block.type.shape);
  steps.resize(shape.size());
  return pick(block, shape, walk_lanes(shape, steps));
}

Stretched::Stretched(Operands operands, const ir::Shape& shape) : operands_(std::move(operands)) {
  const auto lanes = static_cast<size_t>(ir::lane_count(shape));
  for (const Block*& operand : operands_) {
    if (operand->size() == lanes) continue;
    copies_.reserve(operands_.size());  // Keeps the pointers to earlier copies good.
    operand = &copies_.emplace_back(stretched(*operand, shape));
  }
}

}  // namespace tile::interp
