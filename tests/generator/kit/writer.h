// Writes a random kernel from its effects backwards, so that every value that it computes is observed.
#pragma once

#include <optional>

#include "generator/kit/draft.h"

namespace tile::generator {

/// An expression that is asked for. `depth` limits how far its operands may nest.
struct Want {
  DType dtype;
  Shape shape;
  int depth = 0;

  Want operand() const { return {dtype, shape, depth - 1}; }
  Want operand(DType of) const { return {of, shape, depth - 1}; }
  Want operand(Shape of) const { return {dtype, std::move(of), depth - 1}; }
};

/// Elements of a new parameter: `x[i, j]`, or a pointer and its mask.
struct Place {
  Text address;
  Text mask;  ///< Empty for a tensor.

  Text load() const;
  Text store(const Text& value) const;
};

inline bool is_number(DType dtype) { return dtype != DType::Bool && !is_storage(dtype); }

class Writer : private Draft {
 public:
  using Draft::Draft;
  Case write() &&;

 private:
  /// Each way to make a value gives nothing, and writes nothing, if it cannot make what is wanted.
  using Made = std::optional<Text>;

  // expressions.cpp
  Text value(const Want& want);
  Text stretching(const Want& want);
  Text expand(std::string_view pattern, const Want& want);
  Text leaf(const Want& want);
  Text counting(const Want& want);
  Made reuse(const Want& want);
  Made elementwise(const Want& want);
  Made comparison(const Want& want);
  Made conversion(const Want& want);
  Made reinterpretation(const Want& want);
  DType any_type();
  DType number_type();

  // blocks.cpp
  Made broadcast(const Want& want);
  Made reshape(const Want& want);
  Made permute(const Want& want);
  Made slice(const Want& want);
  Made cat(const Want& want);
  Made gather(const Want& want);
  Made reduction(const Want& want);
  Made scan(const Want& want);
  Made histogram(const Want& want);
  Made product(const Want& want);
  Text fold(const Text& function, const Want& input, const Text& options, const Shape& folded);
  Text dot(DType operands, const Shape& shape, Extent inner, int depth, const Text& options);
  Text factor(const Want& want);

  // places.cpp
  Text load(const Want& want);
  Made load_indirect(const Want& want);
  Made read_back(const Want& want);
  Made atomic_old_value(const Want& want);
  void store(const Want& want);
  void atomic(const Want& want);
  std::vector<Index> indices_for(const Shape& shape);
  std::vector<Index> own(std::vector<Index> chosen) const;
  Index disturb(Index index);
  Place place(Parameter parameter, const std::vector<Index>& chosen);

  // statements.cpp
  void write_heading();
  void effect(int nesting);
  void loop(const std::function<void()>& body, Extent tile);
  void maybe_jump();
  Text condition();
  Made accumulation(const Want& want);
  Made product_loop(const Want& want);
  void update(const Text& variable, const Want& want);

  int fuel_ = 0;  ///< Once it is spent, values are leaves.
};

/// `index[none, :, none]`: a block of one axis, as axis `axis` of `rank`.
Text along(const Text& index, size_t axis, size_t rank);

inline Text cast(const Text& expression, DType dtype) { return join({"(", expression, " as ", spell(dtype), ")"}); }

}  // namespace tile::generator
