// Makes a kernel's heading, its control flow, and the variables that carry values through that.
#include <algorithm>
#include <utility>

#include "generator/kit/product_kernels.h"
#include "generator/kit/writer.h"

namespace tile::generator {

Case generate(uint64_t seed) {
  return seed >= first_product_seed ? generate_product_kernel(seed) : Writer(seed).write();
}

Case Writer::write() && {
  favours_dots = random.percent(30);
  result.aligned = random.percent(60);
  write_heading();
  for (int64_t effects = random.between(1, 3); effects > 0; --effects) effect(2);
  return std::move(result);
}

void Writer::write_heading() {
  std::vector<Text> knobs;
  if (random.percent(70)) knobs.push_back("warps = " + number(random.pick({1, 2, 4, 4, 8})));
  if (random.percent(35)) knobs.push_back("stages = " + number(random.between(1, 4)));
  if (Random aside = random; aside.between(0, 2) == 0) knobs.push_back("split = " + number(aside.between(2, 5)));
  for (size_t k = 1; k < knobs.size(); ++k) knobs[0] += ", " + knobs[k];
  if (!knobs.empty()) result.annotations.push_back("@autotune(" + knobs[0] + ")");
  if (random.percent(10)) result.annotations.emplace_back("@precise");
  if (random.percent(15)) {
    const int64_t bound = random.pick({20, 64, 100, 256, 400});
    bounded = dimension(random.between(bound / 8, bound), bounded_dim);
    result.annotations.push_back(join({"@require(", bounded.text, " <= ", number(bound), ")"}));
    indices.push_back({"arange(" + bounded.text + ")", {bound, true}, bounded, true});
  }

  Text ranges;
  Shape tiles;
  for (int axes = random.pick({0, 1, 1, 1, 2, 2}); axes > 0; --axes) {
    const Text name = fresh("g");
    const Extent extent = new_extent(tiles);
    ranges += join({ranges.empty() ? "" : ", ", name, " in "});
    if (extent.is_bounded || random.percent(30)) {
      const Index variable{name, {0}, dimension(random.between(1, 3))};
      ranges += "0.." + variable.size.text;
      grid.push_back({variable, variable});
      values.push_back({name, DType::I64, {}});
    } else {
      const Index variable{name, extent, tiled_dimension(extent.size)};
      const int64_t count = variable.size.value / extent.size + 1;
      ranges += join({"tiles(", variable.size.text, ", ", number(extent.size), ")"});
      grid.push_back({variable, {name + ".id", {0}, {number(count), count}}});
      tiles.push_back(extent);
    }
    indices.push_back(grid.back().variable);
  }
  if (!grid.empty()) line("grid " + ranges + ";");
}

void Writer::effect(int nesting) {
  const auto nested = [&] { effect(nesting - 1); };
  fuel_ = 12;
  if (nesting > 0 && random.percent(10)) return loop(nested, new_extent({}));
  if (nesting > 0 && random.percent(8)) return block("if " + condition(), nested, nested);
  if (!grid.empty() && random.percent(3)) block("if " + grid[0].number.text + " == 1", [&] { line("return;"); });
  const Shape shape = new_shape();
  const auto depth = static_cast<int>(random.between(2, 4));
  random.percent(12) ? atomic({number_type(), shape, depth}) : store({any_type(), shape, depth});
}

/// Differs between programs or trips where it can.
Text Writer::condition() {
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    if (index->extent.size == 0 && random.percent(50)) return index->text + random.pick({" % 2 == 0", " > 0", " != 1"});
  }
  return value({DType::Bool, {}, 1});
}

void Writer::maybe_jump() {
  if (!random.percent(12)) return;
  const Text jump = random.pick({"break;", "continue;"});
  block("if " + condition(), [&] { line(jump); });
}

/// `tile` is the extent of its variable, should it be a loop over tiles.
void Writer::loop(const std::function<void()>& body, Extent tile) {
  const Text name = fresh("k");
  Index variable{name, {0}};
  Text head = "for " + name + " in ";
  Text first_statement;
  if (!tile.is_bounded && random.percent(70)) {
    variable = {name, tile, tiled_dimension(tile.size)};
    head += join({"tiles(", random.percent(12) ? number(random.between(1, 9)) + ", " : "", variable.size.text, ", ",
                  number(tile.size), random.percent(10) ? ", reverse = true)" : ")"});
  } else if (random.percent(25)) {
    const int64_t trips = random.between(1, 3);
    variable.size = {number(trips), trips};
    head = join({"for const ", name, " in 0..", variable.size.text});
  } else {
    variable.size = dimension(random.between(1, 5));
    const Text& size = variable.size.text;
    if (random.percent(25)) {
      const Text counter = var("0");
      head = join({"while ", counter, " < ", size});
      first_statement = join({"let ", name, " = ", counter, "; ", counter, " += 1;"});
    } else {
      head += random.pick({"0.." + size, "0.." + size, "0.." + size + " step 2", size + " - 1..-1 step -1"});
    }
  }
  block(head, [&] {
    if (!first_statement.empty()) line(first_statement);
    indices.push_back(variable);
    maybe_jump();
    body();
  });
}

/// Each form reads the variable, so that no lane is stale.
void Writer::update(const Text& variable, const Want& want) {
  const char* form = random.pick({"@ = where($c, $y, @);", "@ = $x ?? @;"});
  if (is_number(want.dtype) && random.percent(85)) {
    form = random.pick({"@ += $x;", "@ += $x;", "@ += $y;", "@ -= $x;", "@ = maximum(@, $x);", "@ = minimum($y, @);",
                        "@ = @ * clamp($y, 0, 1) + $x;", "@ = $x - @;"});
  }
  Text pattern;
  for (const char letter : std::string_view(form)) pattern += letter == '@' ? variable : Text(1, letter);
  line(expand(pattern, want));
}

Writer::Made Writer::accumulation(const Want& want) {
  if (is_storage(want.dtype)) return {};
  const Text variable = var(value({want.dtype, want.shape, 0}));
  const auto assign = [&] { update(variable, want); };
  if (random.percent(20)) {
    block("if " + condition(), assign, random.percent(50) ? assign : std::function<void()>());
    return variable;
  }
  // A second variable, whose running value the first one's update may use.
  const Text feeder = random.percent(25) ? var(value({want.dtype, want.shape, 0})) : "";
  const Extent tile = !want.shape.empty() && random.percent(50) ? random.pick(want.shape) : new_extent(want.shape);
  loop(
      [&] {
        if (!feeder.empty()) {
          update(feeder, want.operand());
          let(feeder, want.dtype, want.shape);
        }
        assign();
      },
      tile);
  return variable;
}

/// A matrix product over tiles of K, at times with its accumulator rescaled as attention's is.
Writer::Made Writer::product_loop(const Want& want) {
  using enum DType;
  if (want.shape.size() != 2) return {};
  const Extent inner{random.pick({16, 16, 32, 32, 64, 8, 24})};
  if (std::max(want.shape[0].size, want.shape[1].size) * inner.size > 4096) return {};
  const DType operands = random.percent(65) ? F16 : random.pick({BF16, BF16, F32, I8, F8E4M3});
  const DType sums = is_float(operands) ? F32 : I32;
  const Text extents =
      random.percent(60) ? list({index_for(want.shape[0]).text, index_for(want.shape[1]).text}) : spell(want.shape);
  const Text variable = var(join({"zeros(", extents, ", ", spell(sums), ")"}));
  loop(
      [&] {
        const Text term = dot(operands, want.shape, inner, want.depth - 1, "");
        const Want scale{sums, {want.shape[0], {}}, want.depth - 1};
        line(random.percent(80)
                 ? join({variable, " += ", term, ";"})
                 : join({variable, " = ", variable, " * clamp(", value(scale), ", -1, 1) + ", term, ";"}));
      },
      inner);
  return cast(variable, want.dtype);
}

}  // namespace tile::generator
