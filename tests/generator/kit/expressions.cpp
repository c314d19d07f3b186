// Chooses how to make a value, and makes those that are computed lane by lane.
#include <algorithm>

#include "generator/kit/writer.h"

namespace tile::generator {
namespace {

// In a pattern, $x is a value as wanted, $y one that stretches to it, $k that or a literal or a narrower number, $c a
// bool that stretches, $t such a bool that is mostly true, $s a scalar condition, $n a shift's count, and $T the type.
constexpr std::string_view any_patterns[] = {"where($c, $x, $y)", "where($c, $y, $x)",    "only($x, $t)",
                                             "($x ?? $y)",        "(only($x, $c) ?? $y)", "either($s, $x, $x)"};
constexpr std::string_view bool_patterns[] = {"($x && $t)", "($c || $x)", "($x & $t)", "($x | $c)",
                                              "($x ^ $c)",  "(!$x)",      "($x == $c)"};
constexpr std::string_view number_patterns[] = {
    "($x + $k)",       "($y + $x)",       "($x - $k)",       "($k - $x)", "($x * $k)", "($x * $y + $k)",
    "minimum($x, $k)", "maximum($y, $x)", "clamp($x, 1, 3)", "abs($x)",   "(0 - $x)"};
constexpr std::string_view integer_patterns[] = {
    "($x / $y)",    "($x % $y)", "($x / 3)",  "($x % 4)",  "cdiv($x, $y)", "cdiv($x, 4)",   "($x << $n)",
    "($x >> $n)",   "($x & $k)", "($x | $k)", "($x ^ $k)", "(~$x)",        "mulhi($x, $y)", "(popcount($x) as $T)",
    "next_pow2($x)"};
constexpr std::string_view exact_float_patterns[] = {"(-$x)",
                                                     "fma($x, $y, $y)",
                                                     "($x * 0.5)",
                                                     "(floor($x * 0.75) as $T)",
                                                     "(ceil($x) as $T)",
                                                     "(round($x * 0.5) as $T)",
                                                     "(trunc($x * 1.5) as $T)",
                                                     "(($x % 3) as $T)"};
// A zero's sign is open after `maximum` or a sum, so no divisor may be one.
constexpr std::string_view inexact_float_patterns[] = {"($x / (abs($y) + 1))",
                                                       "sqrt(abs($x))",
                                                       "rsqrt(abs($x) + 1)",
                                                       "exp(minimum($x, 3))",
                                                       "exp2(minimum($x, 4))",
                                                       "expm1(-abs($x))",
                                                       "log(abs($x) + 0.5)",
                                                       "log2(abs($x) + 2)",
                                                       "log1p(abs($x))",
                                                       "pow(abs($x) + 1, 0.75)",
                                                       "sin($x)",
                                                       "cos($x)",
                                                       "tanh($x)",
                                                       "erf($x)"};
constexpr std::string_view comparisons[] = {"($x < $k)",  "($x <= $y)", "($x > $k)",
                                            "($y >= $x)", "($x == $k)", "($x != $y)"};

DType narrower(DType dtype) {
  if (is_float(dtype)) return bit_width(dtype) > 16 ? DType::F16 : dtype;
  return is_signed(dtype) ? DType::I8 : DType::U8;
}

}  // namespace

Text along(const Text& index, size_t axis, size_t rank) {
  std::vector<Text> subscripts(rank, "none");
  subscripts[axis] = ":";
  return rank == 1 ? index : index + list(subscripts);
}

DType Writer::any_type() { return random.percent(60) ? number_type() : random.pick(all_dtypes).dtype; }

DType Writer::number_type() {
  using enum DType;
  if (favours_dots && random.percent(60)) return random.pick({F32, F32, F32, F16});
  return random.pick({F32, F32, F32, F16, F16, BF16, F64, I32, I32, I64, I64, I16, I8, U8, U16, U32, U64});
}

Text Writer::value(const Want& want) {
  struct Way {
    int weight;
    Made (Writer::*make)(const Want&);
  };
  const Way ways[] = {{30, &Writer::elementwise},
                      {want.dtype == DType::Bool ? 40 : 0, &Writer::comparison},
                      {8, &Writer::reuse},
                      {7, &Writer::conversion},
                      {2, &Writer::reinterpretation},
                      {2, &Writer::broadcast},
                      {3, &Writer::reshape},
                      {4, &Writer::permute},
                      {3, &Writer::slice},
                      {3, &Writer::cat},
                      {3, &Writer::gather},
                      {12, &Writer::reduction},
                      {5, &Writer::scan},
                      {1, &Writer::histogram},
                      {3, &Writer::load_indirect},
                      {4, &Writer::read_back},
                      {1, &Writer::atomic_old_value},
                      {7, &Writer::accumulation},
                      {favours_dots ? 25 : 3, &Writer::product},
                      {favours_dots ? 25 : 1, &Writer::product_loop}};
  int total = 0;
  for (const Way& way : ways) total += way.weight;

  Made made;
  for (--fuel_; !made && want.depth > 0 && fuel_ > 0;) {
    int64_t draw = random.between(1, total);
    const Way* way =
        std::find_if(std::begin(ways), std::end(ways), [&](const Way& w) { return (draw -= w.weight) <= 0; });
    made = (this->*way->make)(want);
  }
  if (!made) made = leaf(want);
  const bool is_name = made->find_first_of("([") == Text::npos;
  return is_name || (made->size() < 40 && random.percent(40)) ? *made : let(*made, want.dtype, want.shape);
}

/// A value that stretches to the wanted shape.
Text Writer::stretching(const Want& want) {
  Shape shape = want.shape;
  if (random.percent(12)) shape.clear();
  if (shape.size() > 1 && random.percent(35)) shape[random.below(shape.size())] = {};
  return value({want.dtype, shape, random.percent(50) ? want.depth : want.depth / 2});
}

Text Writer::expand(std::string_view pattern, const Want& want) {
  const auto hole = [&](char kind) -> Text {
    switch (kind) {
      case 'x': return value(want.operand());
      case 'y': return stretching(want.operand());
      case 'c': return stretching(want.operand(DType::Bool));
      case 't':
        return join({"(", stretching(want.operand(DType::I32)), random.pick({" != 1)", " > -3)", " % 5 < 4)"})});
      case 's': return condition();
      case 'n': return random.percent(50) ? number(random.between(0, 7)) : stretching(want.operand(DType::I8));
      case 'T': return spell(want.dtype);
      default:
        if (random.percent(25)) return number(random.between(1, 3));
        return stretching(want.operand(random.percent(15) ? narrower(want.dtype) : want.dtype));
    }
  };
  Text text;
  for (size_t at = 0; at < pattern.size(); ++at)
    text += pattern[at] == '$' ? hole(pattern[++at]) : Text(1, pattern[at]);
  return text;
}

Text Writer::leaf(const Want& want) {
  if (const Made known = random.percent(25) ? reuse(want) : Made()) return *known;
  if (want.shape.empty() && !is_storage(want.dtype) && random.percent(25)) {
    return parameter({.kind = ParamKind::Scalar, .dtype = want.dtype});
  }
  return !want.shape.empty() && random.percent(12) ? counting(want) : load(want);
}

/// Arithmetic on indices, from which the compiler draws ranges and masks.
Text Writer::counting(const Want& want) {
  Text sum;
  for (size_t axis = 0; axis < want.shape.size(); ++axis) {
    sum +=
        join({axis == 0 ? "" : random.pick({" + ", " - "}),
              along(index_for(want.shape[axis]).text, axis, want.shape.size()), random.pick({"", "", " * 2", " / 4"})});
  }
  if (want.dtype != DType::Bool) return cast(join({"((", sum, ") % ", number(random.between(3, 9)), ")"}), want.dtype);
  return join({"(", sum, random.pick({" >= ", " < ", " != ", " % 3 <= "}), number(random.between(0, 9)), ")"});
}

Writer::Made Writer::reuse(const Want& want) {
  std::vector<Named> fitting;
  std::copy_if(values.begin(), values.end(), std::back_inserter(fitting),
               [&](const Named& named) { return named.shape == want.shape; });
  if (fitting.empty()) return {};
  const Named& chosen = random.pick(fitting);
  return chosen.dtype == want.dtype ? chosen.name : cast(chosen.name, want.dtype);
}

Writer::Made Writer::elementwise(const Want& want) {
  if (is_storage(want.dtype) || random.percent(28)) return expand(random.pick(any_patterns), want);
  if (want.dtype == DType::Bool) return expand(random.pick(bool_patterns), want);
  if (random.percent(55)) return expand(random.pick(number_patterns), want);
  if (is_integer(want.dtype)) return expand(random.pick(integer_patterns), want);
  if (random.percent(65)) return expand(random.pick(exact_float_patterns), want);
  return cast(expand(random.pick(inexact_float_patterns), want), want.dtype);
}

Writer::Made Writer::comparison(const Want& want) {
  if (random.percent(10)) return join({"present(", value(want.operand(any_type())), ")"});
  const Want compared{number_type(), want.shape, want.depth};
  if (is_float(compared.dtype) && random.percent(6)) return expand("(isnan($x) || isinf($y) || $c)", compared);
  return expand(random.pick(comparisons), compared);
}

Writer::Made Writer::conversion(const Want& want) { return cast(value(want.operand(any_type())), want.dtype); }

/// A computed float may have either zero and any NaN, so only a loaded one shows its bits.
Writer::Made Writer::reinterpretation(const Want& want) {
  Want source = want.operand(any_type());
  if (want.dtype == DType::Bool || source.dtype == DType::Bool) return {};
  if (bit_width(source.dtype) != bit_width(want.dtype)) {
    if (want.shape.empty() || want.shape.back().is_bounded || lanes(want.shape) > 512) return {};
    const int64_t bits = want.shape.back().size * bit_width(want.dtype);
    if (bits % bit_width(source.dtype) != 0) return {};
    source.shape.back().size = bits / bit_width(source.dtype);
  }
  return join({"bitcast(", is_float(source.dtype) ? load(source) : value(source), ", ", spell(want.dtype), ")"});
}

}  // namespace tile::generator
