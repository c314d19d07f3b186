// Makes loads, stores and atomics, each on a new parameter.
#include <algorithm>

#include "generator/kit/writer.h"

namespace tile::generator {
namespace {

bool is_block(const Index& index) { return index.extent.size > 0; }

/// Each index, placed along its own axis of the block that they make together.
std::vector<Text> spread(const std::vector<Index>& chosen) {
  const size_t rank = std::count_if(chosen.begin(), chosen.end(), is_block);
  std::vector<Text> texts;
  size_t axis = 0;
  for (const Index& index : chosen) texts.push_back(is_block(index) ? along(index.text, axis++, rank) : index.text);
  return texts;
}

std::vector<Size> sizes(const std::vector<Index>& chosen) {
  std::vector<Size> all(chosen.size());
  std::transform(chosen.begin(), chosen.end(), all.begin(), [](const Index& index) { return index.size; });
  return all;
}

Text subscripts(const std::vector<Index>& chosen) {
  std::vector<Text> texts(chosen.size());
  std::transform(chosen.begin(), chosen.end(), texts.begin(), [](const Index& i) { return i.covers ? ":" : i.text; });
  return list(texts);
}

Index changed(Index index, const Text& text) {
  index.text = "(" + text + ")";
  index.covers = false;
  return index;
}

/// Row-major offsets, as a Triton user writes them.
Place pointer_place(const Text& name, const std::vector<Index>& chosen) {
  const std::vector<Text> texts = spread(chosen);
  Place place{texts[0]};
  for (size_t axis = 0; axis < chosen.size(); ++axis) {
    const Text& size = chosen[axis].size.text;
    if (axis > 0) place.address = join({"(", place.address, " * ", size, " + ", texts[axis], ")"});
    if (chosen[axis].text.starts_with('(')) place.mask += texts[axis] + " >= 0 && ";
    place.mask += join({texts[axis], " < ", size, axis + 1 < chosen.size() ? " && " : ""});
  }
  place.address = name + " + " + place.address;
  return place;
}

}  // namespace

Text Place::load() const { return mask.empty() ? address : join({"load(", address, ", ", mask, ")"}); }

Text Place::store(const Text& value) const {
  return mask.empty() ? join({address, " = ", value, ";"}) : join({"store(", address, ", ", value, ", ", mask, ");"});
}

std::vector<Index> Writer::indices_for(const Shape& shape) {
  std::vector<Index> chosen;
  for (const Extent& extent : shape) chosen.push_back(index_for(extent));
  return chosen;
}

/// Puts indices in front so that no two programs have an element in common.
std::vector<Index> Writer::own(std::vector<Index> chosen) const {
  for (auto axis = grid.rbegin(); axis != grid.rend(); ++axis) {
    const auto is_variable = [&](const Index& index) { return index.text == axis->variable.text; };
    if (std::none_of(chosen.begin(), chosen.end(), is_variable)) chosen.insert(chosen.begin(), axis->number);
  }
  return chosen;
}

Index Writer::disturb(Index index) {
  if (!random.percent(12)) return index;
  if (random.percent(25)) return changed(index, index.size.text + " - 1 - " + index.text);
  if (!random.percent(25))
    return changed(index, index.text + random.pick({" + 1", " - 1", " + 2", " / 2", " % 5", " ^ 1"}));
  const int64_t step = random.pick({2, 3, 8});
  index.size = {number(index.size.value * step), index.size.value * step};
  return changed(index, index.text + " * " + number(step));
}

Place Writer::place(Parameter parameter, const std::vector<Index>& chosen) {
  parameter.shape = sizes(chosen);
  const bool has_block = std::any_of(chosen.begin(), chosen.end(), is_block);
  if (has_block && !parameter.optional && random.percent(15)) {
    parameter.kind = ParamKind::Pointer;
    return pointer_place(Draft::parameter(parameter), chosen);
  }
  parameter.strided = !chosen.empty() && bit_width(parameter.dtype) > 4 && random.percent(10);
  const Text name = Draft::parameter(parameter);
  if (!has_block || !random.percent(8)) return {name + subscripts(chosen)};
  const Text all = list(spread(chosen));
  return {join({name, ".at(", all.substr(1, all.size() - 2), ")"})};
}

Text Writer::load(const Want& want) {
  std::vector<Index> chosen = indices_for(want.shape);
  for (Index& index : chosen) index = disturb(index);
  // Scalars in scope make programs, and trips of a loop, see different data.
  for (const Index& index : std::vector(indices)) {
    if (!is_block(index) && chosen.size() < 4 && random.percent(60)) chosen.insert(chosen.begin(), index);
  }
  Parameter input{.dtype = want.dtype, .content = random.percent(10) ? Content::Wild : Content::Small};
  input.optional = random.percent(4);
  input.left_out = input.optional && random.percent(50);
  const Place from = place(input, chosen);
  const Text other = cast("2", want.dtype);
  if (input.optional) return join({"(", from.load(), " ?? ", other, ")"});
  if (from.mask.empty() || random.percent(50)) return from.load();
  return join({"load(", from.address, ", ", from.mask, ", other = ", other, ")"});
}

/// One index comes from a value, and may be out of range.
Writer::Made Writer::load_indirect(const Want& want) {
  if (want.shape.empty()) return {};
  std::vector<Index> chosen = indices_for(want.shape);
  Index& index = chosen[random.below(chosen.size())];
  index = changed(index, value({DType::I64, {index.extent}, want.depth - 1}) + " + 3");
  index.size = {"9", 9};
  return parameter({.dtype = want.dtype, .shape = sizes(chosen)}) + subscripts(chosen);
}

/// Lanes pass through memory to other threads of the same program, or to the next trip of a loop. At times the load
/// uses another name for that memory.
Writer::Made Writer::read_back(const Want& want) {
  std::vector<Index> chosen = own(indices_for(want.shape));
  const Text scratch = parameter({.dtype = want.dtype, .shape = sizes(chosen), .is_mut = true});
  Text source = scratch;
  if (random.percent(50)) {
    source = parameter({.dtype = want.dtype, .shape = sizes(chosen), .same_as = scratch});
    result.annotations.push_back(join({"@alias(", source, ", ", scratch, ")"}));
  }
  const Text store = Place{scratch + subscripts(chosen)}.store(value(want.operand()));
  for (Index& index : chosen) {
    if (index.text.starts_with("arange")) index = changed(index, index.size.text + " - 1 - " + index.text);
  }
  const bool loads_first = random.percent(40);
  if (!loads_first) line(store);
  const Text loaded = let(source + subscripts(chosen), want.dtype, want.shape);
  if (loads_first) line(store);
  return loaded;
}

/// With several programs the interpreter calls every old value unspecified, so this takes a lone one.
Writer::Made Writer::atomic_old_value(const Want& want) {
  if (!grid.empty()) return {};
  const Want operand{random.pick({DType::I32, DType::U32, DType::I64, DType::F32}), want.shape, want.depth};
  const Place at = place({.dtype = operand.dtype, .is_mut = true}, indices_for(want.shape));
  const Text function =
      is_float(operand.dtype) ? random.pick({"add", "max", "xchg"}) : random.pick({"add", "min", "xchg", "cas"});
  const Text call = join({"atomic_", function, "(", at.address, function == "cas" ? ", 1, " : ", ",
                          value(operand.operand()), at.mask.empty() ? "" : ", mask = " + at.mask, ")"});
  return cast(let(call, operand.dtype, want.shape), want.dtype);
}

void Writer::store(const Want& want) {
  const Text stored = random.percent(10) ? stretching(want) : value(want);
  const bool rounds = want.dtype == DType::F32 && random.percent(25);
  const Place to = place({.dtype = rounds ? random.pick({DType::F16, DType::BF16}) : want.dtype, .is_mut = true},
                         own(indices_for(want.shape)));
  const bool adds = to.mask.empty() && is_number(want.dtype) && random.percent(10);
  line(adds ? join({to.address, " += ", stored, ";"}) : to.store(stored));
}

/// Every program updates the same elements, and some lanes may too.
void Writer::atomic(const Want& want) {
  const Text operand = value(want);
  std::vector<Index> chosen = indices_for(want.shape);
  if (!chosen.empty() && random.percent(40)) chosen.back() = changed(chosen.back(), chosen.back().text + " % 3");
  const Place at = place({.dtype = want.dtype, .is_mut = true}, chosen);
  const Text function = is_float(want.dtype) || random.percent(60) ? random.pick({"add", "add", "max", "min"})
                                                                   : random.pick({"and", "or", "xor"});
  line(join({"atomic_", function, "(", at.address, ", ", operand, at.mask.empty() ? "" : ", mask = " + at.mask, ");"}));
}

}  // namespace tile::generator
