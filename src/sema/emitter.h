// Builds one kernel's IR from blocks, within the limits, and holds what the typing rules need to know of the kernel.
#pragma once

#include <deque>
#include <initializer_list>
#include <vector>

#include "ir/builder.h"
#include "sema/reporter.h"
#include "sema/value.h"
#include "sema/var_guard.h"

namespace tile::sema {

class Emitter : public Reporter {
 public:
  Emitter(const Sources& sources, Diagnostics& diagnostics) : Reporter(sources, diagnostics) {}
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;

  /// Appends an op with one result.
  Block emit(ir::OpKind kind, std::vector<ir::ValueId> operands, DType dtype, Extents shape = {},
             ir::Attributes attrs = {});

  /// Appends any op.
  ir::OpId append(ir::OpKind kind, std::vector<ir::ValueId> operands, ir::Attributes attrs = {},
                  std::vector<ir::Region> regions = {}, const std::vector<ir::Type>& results = {});

  Block constant(Scalar scalar);
  Block index(int64_t value) { return constant(Scalar::from_int(DType::I64, value)); }
  Block truth(bool value) { return constant(Scalar::from_int(DType::Bool, value ? 1 : 0)); }

  /// Fails unless a block may have this shape.
  void check_shape(const Extents& shape);

  /// Gives the value the user's name, unless it has one.
  void name(const Block& block, std::string_view name);

  const Param& param(int number) const { return kernel.signature.params[number]; }

  /// The dimension that the value is, or null.
  Dimension* dimension(const Value& value);

  ir::Kernel kernel;
  ir::Builder builder{kernel};
  std::deque<Dimension> dimensions;
  VarGuard var_guard;
  SourceRange statement;  ///< The kernel's own statement that is being checked.
  bool fuses = false;     ///< Whether `a * b + c` becomes one operation.
};

}  // namespace tile::sema
