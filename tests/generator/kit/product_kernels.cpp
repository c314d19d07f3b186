// Makes kernels that are loops around large products: the kind that gets warpgroups, boxes and a producer.
#include "generator/kit/product_kernels.h"

#include <algorithm>
#include <utility>

#include "generator/kit/draft.h"

namespace tile::generator {
namespace {

using enum DType;

class ProductWriter : Draft {
 public:
  using Draft::Draft;

  Case write() && {
    result.aligned = random.percent(90);
    operands_ = random.percent(60) ? F16 : random.pick({BF16, BF16, F32, I8, I8, U8, F8E4M3, F8E5M2});
    sums_ = is_float(operands_) ? F32 : I32;
    is_plain_ = random.percent(35);
    suits_deferring_ = is_plain_ && random.percent(45);
    if (suits_deferring_) {
      knob("warps", random.pick({8, 8, 8, 16}));
    } else if (is_plain_ && random.percent(80)) {
      knob("warps", 4);
    } else if (random.percent(25)) {
      knob("warps", random.pick({2, 4, 4, 8, 8, 16}));
    }
    if (random.percent(35)) knob("stages", random.between(1, 5));
    if (Random aside = random; aside.between(0, 2) == 0) knob("split", aside.between(2, 5));
    if (!knobs_.empty()) result.annotations.push_back("@autotune(" + knobs_ + ")");

    const int64_t rows = suits_deferring_ ? random.pick({128, 128, 256})
                                          : random.pick({64, 64, 64, 64, 128, 128, 128, 128, 256, 16, 32, 96});
    m_ = tiled("m", rows, is_plain_ ? 5 : 2);
    n_ = tiled("n", std::min<int64_t>(random.pick({8, 16, 32, 32, 48, 64, 64, 128, 256}), 16384 / m_.extent.size),
               is_plain_ ? 3 : 2);
    if (random.percent(30)) batch_ = {"i", {0}, dimension(random.between(1, 3))};
    const bool loops_over_columns = hinders(12);
    line(join({"grid ", is_batched() ? "i in 0.." + batch_.size.text + ", " : "", head(m_),
               loops_over_columns ? "" : ", " + head(n_), ";"}));
    if (hinders(10)) line("if " + condition("m") + " { return; }");
    loops_over_columns ? block("for " + head(n_), [&] { tile(); }) : tile();
    return std::move(result);
  }

 private:
  /// For what would keep a loop from the fastest schedules, which a plain kernel is to reach.
  bool hinders(int chance) { return random.percent(is_plain_ ? chance / 6 : chance); }
  bool is_batched() const { return !batch_.text.empty(); }
  void knob(const Text& name, int64_t value) {
    knobs_ += join({knobs_.empty() ? "" : ", ", name, " = ", number(value)});
  }

  Index tiled(const Text& name, int64_t size, int64_t most_tiles) {
    const int64_t whole_tiles = random.between(1, most_tiles) * size;
    const int64_t unit = suits_deferring_ && random.percent(80) ? 8 : 1;  // The copy engine stores 16 bytes at a time.
    const int64_t extent = whole_tiles - (random.percent(35) ? 0 : random.between(0, size - 1) / unit * unit);
    return {name, {size}, dimension(random.percent(4) && name != "m" ? 0 : extent)};
  }

  static Text head(const Index& index) {
    return join({index.text, " in tiles(", index.size.text, ", ", number(index.extent.size), ")"});
  }

  /// A scalar that the producer can work out too, unless it takes a reduction.
  Text condition(const Text& index) {
    if (random.percent(25)) return parameter({.dtype = I32, .shape = {{"8", 8}}}) + "[" + index + ".id % 8] > 1";
    if (random.percent(15))
      return join({"max(", parameter({.dtype = I32, .shape = {{"4", 4}}}), "[:]) > ", index, ".id + 2"});
    return join({index, ".id % ", random.pick({"2 == 0", "2 == 1", "3 == 1"})});
  }

  /// A new tensor, with subscripts.
  Text access(Parameter tensor, std::vector<Index> axes) {
    if (is_batched() && (tensor.is_mut || random.percent(70))) {
      axes.insert(axes.begin() + (axes.size() > 1 && random.percent(25) ? 1 : 0), batch_);
    }
    std::vector<Text> subscripts;
    for (const Index& axis : axes) {
      tensor.shape.push_back(axis.size);
      subscripts.push_back(axis.text);
    }
    return parameter(tensor) + list(subscripts);
  }

  Index whole(int64_t size) const { return {":", {size}, {number(size), size}}; }

  Text operand(Index rows, Index columns) {
    const bool is_transposed = random.percent(40);
    if (is_transposed) std::swap(rows, columns);
    Index& moved = random.percent(50) ? rows : columns;
    const Text triangle = join({rows.text, "[:, none] <= ", columns.text, "[none, :] + 20"});
    const bool is_named = rows.text != ":" && columns.text != ":";
    if (random.percent(10) && moved.text != ":") moved.text += random.pick({" + 16", " - 16", " + 3", " - 1"});
    if (random.percent(6) && moved.text != ":") moved.size = dimension(moved.size.value + random.between(0, 40));
    if (hinders(7) && is_named) {
      rows = {join({"(", parameter({.dtype = I32, .shape = {rows.size}}), "[", rows.text, "] + 3)"}), rows.extent,
              dimension(7)};
    }
    const bool is_cast = hinders(6);
    Text text = access({.dtype = is_cast ? I8 : operands_, .strided = random.percent(8)}, {rows, columns});
    if (is_cast) text = join({"(abs(", text, ") as ", spell(operands_), ")"});
    if (hinders(5) && is_named) text = join({"only(", text, ", ", triangle, ")"});
    if (hinders(5) && bit_width(operands_) > 8) text = "abs(" + text + ")";
    return is_transposed ? "trans(" + text + ")" : text;
  }

  Text dot(const Text& left, const Text& right) const {
    return join({"dot(", left, ", ", right, operands_ == F32 ? ", precision = tf32)" : ")"});
  }

  Text named(const Text& expression) {
    Text name = fresh("v");
    line(join({"let ", name, " = ", expression, ";"}));
    result.lines.back().defines = name;
    return name;
  }

  Text narrowed(const Text& sums) const { return join({"(clamp(", sums, ", 0, 4) as ", spell(operands_), ")"}); }
  Text zeros() { return var(join({"zeros([m, n], ", spell(sums_), ")"})); }

  void tile() {
    std::vector<Text> sums = {zeros()};
    if (random.percent(15) && m_.extent.size * n_.extent.size <= 8192) sums.push_back(zeros());
    for (int loops = random.pick({1, 1, 1, 2}); loops > 0; --loops) {
      const auto write = [&] { product_loop(sums); };
      if (hinders(8)) {
        block("if " + condition("m"), write);
      } else {
        hinders(8) ? block("for " + fresh("r") + " in 0..2", write) : write();
      }
    }
    for (const Text& each : sums) finish(each);
  }

  Text range(const Index& k) {
    const Text scalar = parameter({.kind = ParamKind::Scalar, .dtype = I32});
    const Text loaded = parameter({.dtype = I32, .shape = {{"8", 8}}}) + "[m.id]";
    if (random.percent(55)) return k.size.text;
    return random.pick<Text>({k.size.text + " - 5", k.size.text + " - 16", "m.end", "16, " + k.size.text,
                              "m.start, " + k.size.text, "5, " + k.size.text, scalar + " * 21", loaded + " * 16 + 40",
                              join({loaded, " * 16, ", k.size.text})});
  }

  void product_loop(const std::vector<Text>& sums) {
    const int64_t depth = random.pick({16, 32, 32, 64, 64, 48, 128});
    const Index k = tiled(fresh("k"), operands_ == F32 ? std::min<int64_t>(depth, 32) : depth, 5);
    const Index inner = whole(random.pick({16, 32, 64}));
    const bool chains = hinders(35);
    const Text queries = !chains ? "" : named(operand(m_, inner));
    const Text top = chains && random.percent(50) ? var(join({"zeros([m, 1], ", spell(sums_), ")"})) : "";
    const Text loop = join({"for ", k.text, " in tiles(", range(k), ", ", number(k.extent.size),
                            random.percent(12) ? ", reverse = true)" : ")"});
    block(loop, [&] {
      maybe_jump(k);
      const Text left = chains ? weights(queries, inner, k, top) : named(operand(m_, k));
      maybe_jump(k);
      for (const Text& each : sums) {
        const auto write = [&] { update(each, dot(left, operand(k, n_)), k, top); };
        hinders(6) ? block("if " + condition(k.text), write) : write();
      }
      maybe_jump(k);
    });
    if (!top.empty()) line(join({sums[0], " += ", top, ";"}));
  }

  void maybe_jump(const Index& k) {
    if (hinders(4)) line(join({"if ", condition(k.text), random.pick({" { continue; }", " { break; }"})}));
  }

  /// A left operand that comes from another product, as attention's does.
  Text weights(const Text& queries, const Index& inner, const Index& k, const Text& top) {
    Text scores = dot(queries, operand(inner, k));
    if (random.percent(40)) scores = join({"only(", scores, ", m[:, none] >= ", k.text, "[none, :])"});
    scores = named(scores);
    if (top.empty()) return named(narrowed(scores));
    line(join({top, " = maximum(", top, ", max(", scores, " ?? 0, axis = 1, keepdims = true));"}));
    return named(narrowed(join({scores, " - ", top, " + 30"})));
  }

  void update(const Text& sums, const Text& product, const Index& k, const Text& top) {
    if (hinders(top.empty() ? 12 : 70)) {
      const Text scale = top.empty() ? access({.dtype = sums_}, {m_}) + "[:, none]" : top + " - 40";
      line(join({sums, " = ", sums, " * clamp(", scale, ", -1, 1) + ", product, ";"}));
    } else if (random.percent(10)) {
      const Text right = operand(k, n_);
      line(join({sums, " += ", product, " + ", dot(operand(m_, k), right), ";"}));
    } else {
      line(hinders(6) ? join({sums, " = maximum(", sums, ", ", product, ");"})
                      : join({sums, random.percent(6) ? " -= " : " += ", product, ";"}));
    }
    if (hinders(4)) line(join({access({.dtype = sums_, .is_mut = true}, {m_, n_}), " = ", sums, ";"}));
  }

  void finish(Text value) {
    if (random.percent(25)) value = named(join({value, " + ", access({.dtype = sums_}, {n_}), "[none, :]"}));
    if (random.percent(12)) value = named(join({value, " + ", access({.dtype = sums_}, {m_, n_})}));
    if (random.percent(10))
      value = named(join({value, " - max(", value, ", axis = ", number(random.between(0, 1)), ", keepdims = true)"}));
    if (hinders(10) && n_.extent.size <= 64) {
      value = named(dot(narrowed(value), operand(n_, n_)));
    }
    const DType stored = random.percent(suits_deferring_ ? 10 : 40) ? sums_
                         : sums_ == I32                             ? random.pick({I16, I8, I64})
                                                                    : random.pick({F16, F16, BF16});
    value = join({"(", value, " as ", spell(stored), ")"});
    if (random.percent(8)) value = join({"only(", value, ", m[:, none] >= n[none, :])"});
    std::vector<Index> axes = {m_, n_};
    Index& moved = axes[random.below(2)];
    if (random.percent(12)) moved.text += random.pick({" + 16", " - 16", " + 1"});
    if (random.percent(10)) moved.size = dimension(moved.size.value + 24);
    if (random.percent(15)) {
      std::swap(axes[0], axes[1]);
      value = "trans(" + value + ")";
    }
    const auto write = [&] {
      line(join({access({.dtype = stored, .is_mut = true}, axes), random.percent(10) ? " += " : " = ", value, ";"}));
    };
    random.percent(6) ? block("if " + condition("m"), write, write) : write();
  }

  DType operands_ = F16;
  DType sums_ = F32;
  bool is_plain_ = false;         ///< It also has many programs, so that a persistent thread block takes several.
  bool suits_deferring_ = false;  ///< Two warpgroups or more, which store under the next program's products.
  Text knobs_;
  Index batch_;
  Index m_;
  Index n_;
};

}  // namespace

Case generate_product_kernel(uint64_t seed) { return ProductWriter(seed).write(); }

}  // namespace tile::generator
