#include "passes/repack.h"

#include <algorithm>
#include <set>
#include <utility>

#include "ir/builder.h"
#include "passes/context.h"

namespace tile::passes {
namespace {

using ir::Op;
using ir::OpKind;
using ir::ValueId;

constexpr int64_t copy_bytes = 16384;      // For each program.
constexpr int64_t widest_row_bytes = 512;  // A warp's vectors.
constexpr int64_t cache_line_bits = 1024;  // A tile whose rows straddle lines takes L2 twice the requests.

bool can_be_copied(const Signature& signature, int index) {
  const Param& param = signature.params[index];
  return param.kind == ParamKind::Tensor && (param.shape.size() >= 2 && param.shape.size() <= 4) && !param.optional &&
         bit_width(param.dtype) >= 8 && is_read_only(signature, index);
}

/// The tensors whose loads become a product's operands, in their own shape and by nothing but casts and transposes.
std::set<int> operand_tensors(const ir::Kernel& kernel) {
  std::set<int> params;
  kernel.walk(kernel.body, [&](ir::OpId, const Op& dot) {
    for (size_t side = 0; side < 2 && dot.kind == OpKind::Dot; ++side) {
      const Op* source = &kernel.def(dot.operands[side]);
      while (source->kind == OpKind::Cast || source->kind == OpKind::Permute || source->kind == OpKind::Reshape) {
        source = &kernel.def(source->operands[0]);
      }
      if (source->kind == OpKind::Load && can_be_copied(kernel.signature, source->attrs.param))
        params.insert(source->attrs.param);
    }
  });
  return params;
}

/// Each program copies a tile of the last two axes, with zeros where the temp's rows are longer.
ir::Kernel copy_kernel(const ir::Kernel& original, Signature signature, int from, int to, const Param& temp) {
  signature.params[to] = temp;
  const Param source = signature.params[from];
  ir::Kernel kernel{.signature = std::move(signature), .range = original.range};
  ir::Builder builder(kernel);
  const int rank = static_cast<int>(source.shape.size());
  const int64_t bytes = bit_width(source.dtype) / 8;
  const Expr::Node& columns = source.shape.back().nodes().back();
  ir::Shape tile = {0, widest_row_bytes / bytes};
  while (columns.op == ExprOp::Int && tile[1] / 2 >= std::max<int64_t>(columns.value, 16)) tile[1] /= 2;
  tile[0] = copy_bytes / bytes / tile[1];

  const ir::Type index{DType::I64, {}};
  std::vector<ValueId> operands = {builder.constant({DType::Bool, 1}), builder.constant({source.dtype, 0})};
  for (int axis = 0; axis < rank; ++axis) {
    ValueId position = builder.value(OpKind::ProgramId, {}, index, {.axis = axis});
    kernel.grid.push_back(source.shape[axis]);
    if (const int tiled = axis - (rank - 2); tiled >= 0) {
      ir::Shape line = {1, 1};
      line[tiled] = tile[tiled];
      kernel.grid.back() = Expr::apply(ExprOp::CeilDiv, {source.shape[axis], tile[tiled]});
      const ValueId start =
          builder.value(OpKind::Mul, {position, builder.constant(Scalar::from_int(DType::I64, tile[tiled]))}, index);
      // The variant's guards keep every extent narrow, so the indices take 32 bits.
      const ValueId limit = builder.constant(Scalar::from_int(DType::I64, Assumptions::narrow_limit));
      const ValueId narrow = builder.value(OpKind::Within, {start, builder.constant({DType::I64, 0}), limit}, index);
      position = builder.value(OpKind::Iota, {narrow}, {DType::I64, line});
    }
    operands.push_back(position);
  }
  const ValueId loaded = builder.value(OpKind::Load, operands, {source.dtype, tile}, {.param = from});
  operands[1] = builder.value(OpKind::Fill, {loaded, operands[1]}, {source.dtype, tile});
  builder.append(OpKind::Store, operands, {}, {.param = to});
  return kernel;
}

Expr largest_stride(const Param& temp) {
  Expr stride = temp.shape.back();
  for (size_t axis = 1; axis + 1 < temp.shape.size(); ++axis)
    stride = Expr::apply(ExprOp::Mul, {stride, temp.shape[axis]});
  return stride;
}

}  // namespace

std::string unused_name(const Signature& signature, std::string name) {
  const auto has_it = [&](const Param& param) { return param.name == name; };
  while (std::any_of(signature.params.begin(), signature.params.end(), has_it) ||
         std::count(signature.dims.begin(), signature.dims.end(), name) > 0)
    name += '2';
  return name;
}

std::optional<Repacking> repack_operands(const ir::Kernel& kernel) {
  const std::set<int> sources = operand_tensors(kernel);
  if (sources.empty()) return std::nullopt;
  Repacking repacking;
  ir::Kernel product = kernel;
  for (const int source : sources) {
    const Param& param = kernel.signature.params[source];
    repacking.temps.push_back({.name = unused_name(product.signature, param.name + "_aligned"),
                               .kind = ParamKind::Tensor,
                               .dtype = param.dtype,
                               .shape = param.shape});
    Param& temp = repacking.temps.back();
    product.signature.params.push_back(temp);
    const int64_t line = cache_line_bits / bit_width(param.dtype);
    temp.shape.back() = Expr::apply(ExprOp::Mul, {Expr::apply(ExprOp::CeilDiv, {param.shape.back(), line}), line});
    temp.is_mut = true;
    repacking.largest_strides.push_back(largest_stride(temp));
  }
  int temp = static_cast<int>(kernel.signature.params.size());
  for (const int source : sources) {
    repacking.kernels.push_back(
        copy_kernel(kernel, product.signature, source, temp, repacking.temps[repacking.kernels.size()]));
    for (Op& op : product.ops) {
      if (op.kind == OpKind::Load && op.attrs.param == source) op.attrs.param = temp;
    }
    ++temp;
  }
  repacking.kernels.push_back(std::move(product));
  return repacking;
}

}  // namespace tile::passes
