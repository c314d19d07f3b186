// Appends operations to a kernel, exactly as they are asked for.
#pragma once

#include <vector>

#include "ir/ir.h"
#include "tile/core/scalar.h"

namespace tile::ir {

/// An op with regions is built inside out:
///   builder.open({index_type});  ...the body...  Region body = builder.close();
///   builder.append(OpKind::For, {lo, hi, step}, {}, {.label = 1}, {body});
class Builder {
 public:
  explicit Builder(Kernel& kernel) : kernel_(kernel) {}

  Kernel& kernel() const { return kernel_; }

  OpId append(OpKind kind, std::vector<ValueId> operands, const std::vector<Type>& results = {}, Attributes attrs = {},
              std::vector<Region> regions = {});

  /// Appends an op that has one result, and gives that.
  ValueId value(OpKind kind, std::vector<ValueId> operands, Type type, Attributes attrs = {});
  ValueId constant(Scalar scalar);

  /// Appends an op that the kernel already has, for a pass that reorders a region in place.
  void keep(OpId id) { (open_.empty() ? kernel_.body : open_.back()).ops.push_back(id); }

  /// Starts a region, which receives ops until `close`. Gives its parameters.
  std::vector<ValueId> open(const std::vector<Type>& params = {});
  Region close();

  /// How many regions are open.
  size_t depth() const { return open_.size(); }

  Location location;  ///< Given to each op that is appended.

 private:
  ValueId add_value(Type type, OpId def);

  Kernel& kernel_;
  std::vector<Region> open_;
};

}  // namespace tile::ir
