// What `base[...]` and `t.at(...)` mean for tensors, blocks and tuples.
#pragma once

#include <optional>
#include <vector>

#include "sema/emitter.h"

namespace tile::sema {

/// One entry between the brackets: a value, which may be `none`, or else a slice with the bounds that were written.
struct Subscript {
  SourceRange range;
  std::optional<Value> value;
  std::optional<Value> lo;
  std::optional<Value> hi;
};

using Subscripts = std::vector<Subscript>;

/// Gives a `Place` for a tensor, and otherwise the lanes or the item that are picked.
Value subscript(Emitter& e, const Value& base, const Subscripts& subscripts);

/// `tensor.at(...)`.
Place pick(Emitter& e, const Tensor& tensor, const Subscripts& subscripts);

}  // namespace tile::sema
