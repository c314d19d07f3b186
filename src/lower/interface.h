// Gives a kernel the parameters that its code asks for.
#pragma once

#include <map>
#include <tuple>

#include "lower/writer.h"
#include "passes/context.h"

namespace tile::lower {

class Interface {
 public:
  Interface(const ir::Kernel& kernel, passes::PassContext& context, ThreadKernel& result, NameScopes& names);

  Code argument(int param);  ///< A scalar, or the base of a tensor or pointer.
  Code dimension(int dim);
  Code extent(int param, int axis);
  Code stride(int param, int axis);
  Code given(int param);
  Code programs(int axis);
  Code first_program();

  /// Equal maps are one parameter. `form` tells apart those of one tensor.
  Code tensor_map(int param, int form, TensorMapSpec spec);

  /// The offsets, in elements, of a tensor's lowest element and of what follows its highest.
  Code lowest_offset(int param);
  Code end_offset(int param);

  /// Lists the parameters in a steady order: the user's, then dimensions, then the rest.
  void finish();

 private:
  enum class Group : uint8_t { Argument, Dimension, Extent, Stride, Given, Bound, Programs, FirstProgram, Map };
  using Key = std::tuple<Group, int, int>;

  Code size(const Key& key, const std::string& name, const Expr& value, bool is_narrow);
  Code offset_bound(int param, bool is_end);

  const ir::Kernel& kernel_;
  passes::PassContext& context_;
  ThreadKernel& result_;
  NameScopes& names_;
  std::map<Key, Parameter> parameters_;
};

}  // namespace tile::lower
