#include "passes/shape_products.h"

#include "passes/rewriter.h"
#include "passes/simplify.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

class ProductShaper : public Rewriter {
 public:
  ProductShaper(const ir::Kernel& kernel, const PassContext& context)
      : Rewriter(kernel, context), users_(find_users(kernel)) {}

 private:
  void rewrite(const Op& op) override {
    if (op.kind == OpKind::Dot) depths_[op.result()] = out_.depth();
    if (op.kind == OpKind::Load && users_[op.result()].size() == 1) {
      const Op& user = old_[users_[op.result()][0]];
      if (user.kind == OpKind::Permute) return load_transposed(op, user);
    }
    if (op.kind == OpKind::Permute && mapped(op.result())) return;
    if (op.kind == OpKind::Fma && is_lone_product(op.operands[2], op)) {
      return accumulate(op, op.operands[2], out_.apply(OpKind::Mul, {mapped(op.operands[0]), mapped(op.operands[1])}));
    }
    for (size_t side = 0; side < 2 && op.kind == OpKind::Add; ++side) {
      if (is_lone_product(op.operands[1 - side], op))
        return accumulate(op, op.operands[1 - side], mapped(op.operands[side]));
    }
    copy(op, operands_of(op));
  }

  bool is_lone_product(ValueId value, const Op& sum) const {
    return is_result_of(old_, value, OpKind::Dot) && old_.def(value).operands.size() == 2 &&
           users_[value].size() == 1 && old_.type(value) == old_.type(sum.result()) && depths_[value] == out_.depth();
  }

  void accumulate(const Op& sum, ValueId product, ValueId addend) {
    const Op& dot = old_.def(product);
    Values operands = operands_of(dot);
    operands.push_back(out_.broadcast(addend, old_.shape(product)));
    out_.location().range = dot.location.range;
    replace(sum.result(), out_.append(OpKind::Dot, operands, {old_.type(product)}, dot.attrs)[0]);
  }

  void load_transposed(const Op& load, const Op& permute) {
    Values operands = operands_of(load);
    for (ValueId& operand : operands) operand = out_.permute(operand, permute.attrs.axes);
    replace(permute.result(), out_.append(OpKind::Load, operands, {old_.type(permute.result())}, load.attrs)[0]);
  }

  IdMap<ValueId, std::vector<ir::OpId>> users_;
  IdMap<ValueId, size_t> depths_;
};

}  // namespace

void shape_products(ir::Kernel& kernel, PassContext& context) {
  kernel = ProductShaper(kernel, context).run();
  remove_dead_code(kernel);
}

}  // namespace tile::passes
