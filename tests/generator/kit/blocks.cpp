// Makes values by moving or combining lanes: shape operations, reductions, scans and products.
#include <algorithm>

#include "generator/kit/writer.h"

namespace tile::generator {
namespace {

Text axis_option(size_t axis) { return ", axis = " + number(static_cast<int64_t>(axis)); }

Shape with(Shape shape, size_t axis, Extent extent) {
  shape[axis] = extent;
  return shape;
}

}  // namespace

Writer::Made Writer::broadcast(const Want& want) {
  if (want.shape.empty()) return {};
  return join({"broadcast(", stretching(want.operand()), ", ", spell(want.shape), ")"});
}

Writer::Made Writer::reshape(const Want& want) {
  if (want.shape.empty() || has_bounded(want.shape)) return {};
  Shape source;
  int64_t rest = lanes(want.shape);
  for (int64_t splits = random.between(0, 2); splits > 0; --splits) {
    int64_t factor = random.between(1, std::min<int64_t>(rest, 32));
    while (rest % factor != 0) --factor;
    source.push_back({factor});
    rest /= factor;
  }
  source.insert(source.begin() + random.between(0, std::ssize(source)), {rest});
  return join({"reshape(", value(want.operand(source)), ", ", spell(want.shape), ")"});
}

Writer::Made Writer::permute(const Want& want) {
  const size_t rank = want.shape.size();
  if (rank < 2) return {};
  if (rank == 2) return join({"trans(", value(want.operand(Shape{want.shape[1], want.shape[0]})), ")"});
  Shape source(rank);
  std::vector<Text> axes;
  for (const size_t from : random.permutation(rank)) {
    source[from] = want.shape[axes.size()];
    axes.push_back(number(static_cast<int64_t>(from)));
  }
  return join({"permute(", value(want.operand(source)), ", ", list(axes), ")"});
}

Writer::Made Writer::slice(const Want& want) {
  if (lanes(want.shape) > 2048) return {};
  Shape source = want.shape;
  std::vector<Text> subscripts(source.size(), ":");
  if (source.size() < 4 && (source.empty() || random.percent(30))) {
    const int64_t axis = random.between(0, std::ssize(source));
    const int64_t size = random.between(2, lanes(source) > 256 ? 2 : 8);
    source.insert(source.begin() + axis, {size});
    subscripts.insert(subscripts.begin() + axis, number(random.between(0, size - 1)));
  } else {
    const size_t axis = random.below(source.size());
    if (source[axis].is_bounded) return {};
    const int64_t kept = source[axis].size;
    const int64_t cut = random.percent(50) ? kept : random.between(1, kept);
    const int64_t start = random.pick({int64_t{0}, cut, random.between(0, cut)});
    source[axis].size += cut;
    subscripts[axis] = number(start) + ":" + number(start + kept);
  }
  return value(want.operand(source)) + list(subscripts);
}

Writer::Made Writer::cat(const Want& want) {
  if (want.shape.empty()) return {};
  const size_t axis = random.below(want.shape.size());
  const auto [size, is_bounded] = want.shape[axis];
  if (is_bounded || size < 2) return {};
  const int64_t first = random.percent(50) ? size / 2 : random.between(1, size - 1);
  return join({"cat(", value(want.operand(with(want.shape, axis, {first}))), ", ",
               value(want.operand(with(want.shape, axis, {size - first}))), axis_option(axis), ")"});
}

Writer::Made Writer::gather(const Want& want) {
  if (want.shape.empty()) return {};
  const size_t axis = random.below(want.shape.size());
  const Extent extent = random.percent(50) ? want.shape[axis] : new_extent(with(want.shape, axis, {}));
  const Text source = value(want.operand(with(want.shape, axis, extent)));
  const Text positions = join(
      {"broadcast(", along(index_for(want.shape[axis]).text, axis, want.shape.size()), ", ", spell(want.shape), ")"});
  const Text index = random.percent(50) ? join({positions, random.pick({" ^ 1", " ^ 4", " + 1", " / 2"})})
                                        : join({positions, " * 3 + ", value({DType::I64, want.shape, 0})});
  const Text limit = extent.is_bounded ? bounded_dim : number(extent.size + random.between(0, 1));
  return join({"gather(", source, ", (", index, ") % ", limit, axis_option(axis), ")"});
}

/// A `reduce` or `scan` with a function of the user's. Most of these do not commute.
Text Writer::fold(const Text& function, const Want& input, const Text& options, const Shape& folded) {
  if (!is_integer(input.dtype) || !is_number(input.dtype) || random.percent(60)) {
    const Text combine = is_number(input.dtype) ? random.pick({"plus", "larger", "earlier", "later"}) : "later";
    const Text call = join({function, "(", value(input), ", ", combine, options, ")"});
    return is_float(input.dtype) ? cast(call, input.dtype) : call;  // A scan of 16-bit floats gives f32.
  }
  const Text parts = join({"(", value(input), ", ", value({input.dtype, input.shape, 0}), " | 1)"});
  Text first = fresh("v");
  const Text second = fresh("v");
  line(join({"let (", first, ", ", second, ") = ", function, "(", parts, ", compose", options, ");"}));
  values.push_back({second, input.dtype, folded});
  return first;
}

Writer::Made Writer::reduction(const Want& want) {
  Shape source = want.shape;
  Text options;
  const auto unit = std::find(source.begin(), source.end(), Extent{});
  const bool keeps_rank = unit != source.end();
  if (keeps_rank) {
    *unit = new_extent(want.shape);
    options = axis_option(unit - source.begin()) + ", keepdims = true";
  } else if (source.empty() && random.percent(50)) {
    while (source.empty()) source = new_shape();
  } else if (source.size() < 4 && lanes(source) <= 2048) {
    const int64_t axis = random.between(0, std::ssize(source));
    source.insert(source.begin() + axis, new_extent(source));
    options = axis_option(axis);
  } else {
    return {};
  }

  Want input = want.operand(source);
  if (!options.empty() && !keeps_rank && random.percent(18)) return fold("reduce", input, options, want.shape);
  Text function =
      want.dtype == DType::Bool ? random.pick({"any", "all"}) : random.pick({"sum", "sum", "sum", "max", "min"});
  if (want.dtype != DType::Bool && random.percent(25)) {
    function = options.empty() ? "count" : random.pick({"argmax", "argmin", "count", "prod"});
    input.dtype = function == "prod" ? DType::I32 : number_type();
  }
  if (is_storage(input.dtype)) input.dtype = number_type();
  return cast(join({function, "(", value(input), function == "prod" ? " | 1" : "", options, ")"}), want.dtype);
}

Writer::Made Writer::scan(const Want& want) {
  if (want.shape.empty() || !is_number(want.dtype)) return {};
  const Text options =
      join({axis_option(random.below(want.shape.size())), random.percent(30) ? ", reverse = true" : ""});
  if (random.percent(35)) return fold("scan", want.operand(), options, want.shape);
  const Text start = random.percent(80)     ? "cumsum($x"
                     : is_float(want.dtype) ? "cumprod(1 - 2 * clamp(floor($x), 0, 1)"
                                            : "cumprod($x | 1";
  return cast(expand(start + options + ")", want), want.dtype);
}

Writer::Made Writer::histogram(const Want& want) {
  if (want.shape.size() != 1 || want.shape[0].is_bounded || want.shape[0].size > 256) return {};
  const Want input{DType::I32, {new_extent({})}, want.depth - 1};
  return cast(join({"histogram(", value(input), ", ", number(want.shape[0].size), ")"}), want.dtype);
}

Text Writer::factor(const Want& want) {
  if (random.percent(40)) return value(want);
  if (want.shape.size() == 2 && random.percent(35)) {
    return join({"trans(", load(want.operand(Shape{want.shape[1], want.shape[0]})), ")"});
  }
  return load(want);
}

Text Writer::dot(DType operands, const Shape& shape, Extent inner, int depth, const Text& options) {
  return join({"dot(", factor({operands, with(shape, shape.size() - 1, inner), depth}), ", ",
               factor({operands, with(shape, shape.size() - 2, inner), depth}), options, ")"});
}

Writer::Made Writer::product(const Want& want) {
  using enum DType;
  const size_t rank = want.shape.size();
  if (rank != 2 && rank != 3) return {};
  const size_t shorter = want.shape[rank - 1].size < want.shape[rank - 2].size ? rank - 1 : rank - 2;
  const Extent inner = new_extent(with(want.shape, shorter, {}));
  const DType operands =
      random.percent(55) ? F16 : random.pick({BF16, BF16, F32, F32, F64, I8, I8, U8, I4, U4, F8E4M3, F8E5M2});
  Text options;
  if (operands == F32 && random.percent(40)) options = ", precision = tf32";
  if (operands == F16 && random.percent(10)) options = ", precision = f16";
  return cast(dot(operands, want.shape, inner, want.depth - 1, options), want.dtype);
}

}  // namespace tile::generator
