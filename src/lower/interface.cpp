#include "lower/interface.h"

namespace tile::lower {

Interface::Interface(const ir::Kernel& kernel, passes::PassContext& context, ThreadKernel& result, NameScopes& names)
    : kernel_(kernel), context_(context), result_(result), names_(names) {
  // The user's own names come first. Those that the code never asks for are dropped by `tidy`.
  const Signature& signature = kernel.signature;
  for (int index = 0; index < std::ssize(signature.params); ++index) {
    const Param& param = signature.params[index];
    std::string type = type_name(param.dtype);
    KernelArg arg{KernelArg::Kind::Scalar, index};
    if (param.kind != ParamKind::Scalar) {
      type = (param.is_mut ? "" : "const ") + type_name(param.dtype == DType::Bool ? DType::U8 : param.dtype) + "*";
      arg.kind = KernelArg::Kind::Pointer;
    }
    parameters_[{Group::Argument, index, 0}] = {type, names.fresh_outermost(cpp_name(param.name)), arg};
  }
  for (int dim = 0; dim < std::ssize(signature.dims); ++dim) dimension(dim);
}

Code Interface::size(const Key& key, const std::string& name, const Expr& value, bool is_narrow) {
  const DType dtype = is_narrow ? DType::I32 : DType::I64;
  const auto [entry, is_new] = parameters_.try_emplace(key);
  if (is_new) {
    entry->second = {type_name(dtype),
                     names_.fresh_outermost(name),
                     {is_narrow ? KernelArg::Kind::Int32 : KernelArg::Kind::Int64, 0, value}};
  }
  return variable(entry->second.name, dtype);
}

Code Interface::argument(int param) {
  return variable(parameters_.at({Group::Argument, param, 0}).name, kernel_.signature.params[param].dtype);
}

Code Interface::dimension(int dim) {
  return size({Group::Dimension, dim, 0}, cpp_name(kernel_.signature.dims[dim]), Expr::leaf(ExprOp::Dim, dim),
              context_.assumptions.narrow);
}

Code Interface::extent(int param, int axis) {
  const std::vector<Expr::Node>& nodes = kernel_.signature.params[param].shape[axis].nodes();
  if (nodes.size() == 1 && nodes[0].op == ExprOp::Int) return integer(nodes[0].value, DType::I64);
  if (nodes.size() == 1 && nodes[0].op == ExprOp::Dim) return dimension(static_cast<int>(nodes[0].value));
  const std::string name = argument(param).text() + "_extent" + std::to_string(axis);
  return size({Group::Extent, param, axis}, name, kernel_.signature.params[param].shape[axis],
              context_.assumptions.narrow);
}

Code Interface::stride(int param, int axis) {
  if (axis == context_.assumptions.contiguous_axis(kernel_.signature, param)) return integer(1);
  const Expr stride = Expr::leaf(ExprOp::Stride, param, axis);
  if (context_.assumptions.narrow && !context_.assumptions.is_workspace(param)) context_.require_narrow(stride, true);
  const std::string name = argument(param).text() + "_stride" + std::to_string(axis);
  return size({Group::Stride, param, axis}, name, stride, context_.assumptions.narrow);
}

Code Interface::given(int param) {
  const Code flag =
      size({Group::Given, param, 0}, argument(param).text() + "_given", Expr::leaf(ExprOp::Given, param), true);
  return binary("!=", flag, integer(0));
}

Code Interface::programs(int axis) {
  return size({Group::Programs, axis, 0}, "programs" + std::to_string(axis), kernel_.grid[axis],
              context_.assumptions.narrow);
}

Code Interface::first_program() {
  Code first = size({Group::FirstProgram, 0, 0}, "first_program", 0, false);
  parameters_.at({Group::FirstProgram, 0, 0}).arg.kind = KernelArg::Kind::FirstProgram;
  return first;
}

Code Interface::tensor_map(int param, int form, TensorMapSpec spec) {
  const auto [entry, is_new] = parameters_.try_emplace({Group::Map, param, form});
  if (is_new) {
    entry->second = {"TILE_GRID_CONSTANT const dev::TensorMap",
                     names_.fresh_outermost(argument(param).text() + "_map"),
                     {.kind = KernelArg::Kind::TensorMap, .param = param, .map = std::move(spec)}};
  }
  return variable(entry->second.name, DType::U64);
}

Code Interface::offset_bound(int param, bool is_end) {
  const std::vector<Expr>& shape = kernel_.signature.params[param].shape;
  Expr bound = is_end ? 1 : 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const Expr last = Expr::apply(ExprOp::Sub, {shape[axis], 1});
    const Expr reach = Expr::apply(ExprOp::Mul, {last, Expr::leaf(ExprOp::Stride, param, axis)});
    bound = Expr::apply(ExprOp::Add, {bound, Expr::apply(is_end ? ExprOp::Max : ExprOp::Min, {reach, 0})});
  }
  return size({Group::Bound, param, is_end ? 1 : 0}, argument(param).text() + (is_end ? "_end" : "_begin"), bound,
              false);
}

Code Interface::lowest_offset(int param) { return offset_bound(param, false); }

Code Interface::end_offset(int param) { return offset_bound(param, true); }

void Interface::finish() {
  for (auto& [key, parameter] : parameters_) result_.parameters.push_back(std::move(parameter));
}

}  // namespace tile::lower
