// Builds IR in canonical form: constants folded, each pure value made once, broadcasts last and formulas flat.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/builder.h"
#include "passes/context.h"
#include "passes/facts.h"

namespace tile::passes {

/// In canonical form, equal tests are the same value, which is what lets masks be compared as sets:
///   add(broadcast(x), y)            =>  broadcast(add(x, y))
///   reshape(lt(iota(s), n), [8,1])  =>  lt(iota(s) : [8,1], n)
class Folder {
 public:
  using ValueId = ir::ValueId;
  using Values = std::vector<ValueId>;

  /// With `has_presence`, no rule may drop an operand that could be absent.
  Folder(ir::Kernel& kernel, const Assumptions& assumptions, bool has_presence);

  ir::Kernel& kernel() const { return builder_.kernel(); }
  const Facts& facts() const { return facts_; }
  ir::Location& location() { return builder_.location; }

  /// Any op. Gives its results.
  Values append(ir::OpKind kind, Values operands, const std::vector<ir::Type>& types = {}, ir::Attributes attrs = {},
                std::vector<ir::Region> regions = {});

  ValueId constant(Scalar scalar);
  ValueId integer(int64_t value, DType dtype = DType::I64) { return constant(Scalar::from_int(dtype, value)); }
  ValueId truth(bool value) { return integer(value ? 1 : 0, DType::Bool); }

  /// A tensor parameter's extent along an axis.
  ValueId extent(int param, int axis);

  /// The position along `axis` of a block of `shape`, plus `start`. Its other extents are 1.
  ValueId iota(const ir::Shape& shape, int axis, ValueId start = {});

  /// An elementwise op, whose type follows from its operands.
  ValueId apply(ir::OpKind kind, const Values& operands);
  ValueId cast(ValueId value, DType dtype);
  ValueId bitcast(ValueId value, DType dtype);
  ValueId all_of(const Values& tests);

  ValueId broadcast(ValueId value, const ir::Shape& shape);
  ValueId reshape(ValueId value, const ir::Shape& shape);
  ValueId permute(ValueId value, const std::vector<int64_t>& axes);
  ValueId take(ValueId value, const Values& indices, const ir::Shape& shape);
  ValueId reduce(ValueId value, ir::Reduction reduction, const std::vector<int64_t>& axes);

  /// `value` without the broadcast that gave it, if one did.
  ValueId unstretched(ValueId value) const;

  Values open(const std::vector<ir::Type>& params = {});
  ValueId open_loop(ValueId lo, ValueId hi, ValueId step);  ///< Gives the counter.
  ir::Region close();
  size_t depth() const { return builder_.depth(); }

 private:
  using Key = std::vector<int64_t>;

  ValueId elementwise(ir::OpKind kind, Values operands, DType dtype, ir::Attributes attrs = {});
  std::optional<ValueId> fold(ir::OpKind kind, const Values& operands, DType dtype);
  std::optional<ValueId> fold_logic(ir::OpKind kind, const Values& operands);
  std::optional<ValueId> fold_integers(ir::OpKind kind, ValueId a, ValueId b);
  ValueId intern(ir::OpKind kind, Values operands, const ir::Type& type, ir::Attributes attrs = {});
  ValueId load(Values operands, const ir::Type& type, ir::Attributes attrs);
  ValueId substitute(ValueId formula, const Values& coordinates, std::map<ValueId, ValueId>& done);
  std::optional<int64_t> literal(ValueId value) const;

  ir::Builder builder_;
  Facts facts_;
  bool has_presence_;
  std::map<Key, ValueId> known_;
  std::vector<std::vector<std::map<Key, ValueId>::iterator>> scopes_;
};

/// For each axis of `from`, the position there of the lane that a reshape to `to` brings here. The results stretch to
/// `room`, which is `to` or its padded shape.
Folder::Values reshaped_coordinates(Folder& folder, const ir::Shape& from, const ir::Shape& to, const ir::Shape& room);

}  // namespace tile::passes
