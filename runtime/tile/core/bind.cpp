// Checks a launch's arguments against a signature. No text is built unless a check fails.
#include "tile/core/bind.h"

#include <algorithm>

#include "tile/core/concat.h"
#include "tile/core/footprint.h"

namespace tile {
namespace {

template <class... Parts>
[[gnu::cold, gnu::noinline]] Status invalid(const BoundArguments& bound, const Parts&... parts) {
  return {Status::Code::InvalidArgument, concat(bound.signature().name, ": ", parts...)};
}

template <class... Parts>
bool refuse(Status* why, const BoundArguments& bound, size_t param, const Parts&... parts) {
  if (why != nullptr) *why = invalid(bound, "`", bound.signature().params[param].name, "` ", parts...);
  return false;
}

/// "N = 5, eps = 0.1": the dimensions and scalars that `expr` mentions.
std::string values_in(const Expr& expr, const BoundArguments& bound) {
  std::vector<std::string> values;
  for (const Expr::Node& node : expr.nodes()) {
    const auto index = static_cast<size_t>(node.value);
    std::string text;
    if (node.op == ExprOp::Dim) text = concat(bound.signature().dims[index], " = ", bound.dim(index));
    if (node.op == ExprOp::Scalar)
      text = concat(bound.signature().params[index].name, " = ", bound[index].scalar().to_string());
    if (!text.empty() && std::find(values.begin(), values.end(), text) == values.end()) values.push_back(text);
  }
  return join(values, ", ");
}

/// The parameter that gave dimension `dim` its value.
const Param& source_of(int dim, const BoundArguments& bound) {
  const std::vector<Param>& params = bound.signature().params;
  for (size_t index = 0; index < params.size(); ++index) {
    for (const Expr& extent : params[index].shape) {
      if (bound[index].given() && lone_dim(extent) == dim) return params[index];
    }
  }
  return params.front();
}

Status wrong_extent(const BoundArguments& bound, size_t index, int axis) {
  const Param& param = bound.signature().params[index];
  const Expr& extent = param.shape[axis];
  const int64_t actual = bound[index].shape[axis];
  if (const int dim = lone_dim(extent); dim >= 0) {
    const Param& source = source_of(dim, bound);
    return invalid(bound, bound.signature().dims[dim], " is ", bound.dim(dim), " in `", source.name, "` but ", actual,
                   &source == &param ? concat(" on axis ", axis, " of `") : " in `", param.name, "`");
  }
  const std::string values = values_in(extent, bound);
  return invalid(bound, "`", param.name, "` has extent ", actual, " on axis ", axis, ", but must have ",
                 bound.integer(extent), values.empty() ? "" : ", since ", values);
}

bool matches_type(const BoundArguments& bound, size_t index, Status* why) {
  const Param& param = bound.signature().params[index];
  const Argument& given = bound[index];
  if (!given.given()) return param.optional || refuse(why, bound, index, "is not optional, but was left out");
  const bool is_scalar = param.kind == ParamKind::Scalar;
  if (given.kind != (is_scalar ? Argument::Kind::Scalar : Argument::Kind::Memory)) {
    return refuse(why, bound, index, "must be a ", is_scalar ? "scalar" : "tensor");
  }
  if (given.dtype != param.dtype) {
    return refuse(why, bound, index, "is ", name_of(given.dtype), ", but must be ", name_of(param.dtype));
  }
  const int rank = param.kind == ParamKind::Pointer ? 1 : static_cast<int>(param.shape.size());
  if (given.rank != rank) return refuse(why, bound, index, "has rank ", given.rank, ", but must have rank ", rank);
  for (int axis = 0; axis < rank; ++axis) {
    if (given.shape[axis] < 0 || given.shape[axis] > max_extent) {
      return refuse(why, bound, index, "has extent ", given.shape[axis], " on axis ", axis, ", outside 0 to 2^48");
    }
  }
  return true;
}

bool has_valid_strides(const BoundArguments& bound, size_t index, Status* why) {
  const Param& param = bound.signature().params[index];
  const Argument& tensor = bound[index];
  const int last = tensor.rank - 1;
  if (last >= 0 && !param.strided && tensor.shape[last] > 1 && tensor.strides[last] != 1) {
    return refuse(why, bound, index, "has a last stride of ", tensor.strides[last],
                  ", but must have 1; copy it, or declare the parameter `strided`");
  }
  if (!is_addressable(tensor)) return refuse(why, bound, index, "has strides that reach outside any address space");
  for (int axis = 0; axis < last && bit_width(tensor.dtype) == 4 && !param.strided; ++axis) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] % 2 != 0) {
      return refuse(why, bound, index, "has the odd stride ", tensor.strides[axis], " on axis ", axis,
                    ", but each row of 4-bit values must start on a byte");
    }
  }
  if (param.is_mut && provably_overlaps_itself(tensor)) {
    return refuse(why, bound, index, "is `mut`, but its strides make it overlap itself");
  }
  return true;
}

bool has_valid_address(const BoundArguments& bound, size_t index, Status* why) {
  const Argument& tensor = bound[index];
  if (tensor.data == nullptr) return refuse(why, bound, index, "is a null pointer, but has elements");
  const uintptr_t alignment = std::max(1, bit_width(tensor.dtype) / 8);
  return (reinterpret_cast<uintptr_t>(tensor.data) & (alignment - 1)) == 0 ||
         refuse(why, bound, index, "is not aligned to its ", alignment, "-byte elements");
}

bool may_alias(const Signature& signature, int a, int b) {
  return std::any_of(signature.aliases.begin(), signature.aliases.end(), [&](const std::pair<int, int>& pair) {
    return pair == std::pair(a, b) || pair == std::pair(b, a);
  });
}

Status check_overlap(const BoundArguments& bound) {
  const std::vector<Param>& params = bound.signature().params;
  for (int b = 0; b < static_cast<int>(params.size()); ++b) {
    for (int a = 0; a < b; ++a) {
      if (!params[a].is_mut && !params[b].is_mut) continue;
      if (!provably_overlap(bound[a], bound[b]) || may_alias(bound.signature(), a, b)) continue;
      return invalid(bound, "`", params[a].name, "` and `", params[b].name, "` overlap, and `",
                     params[params[b].is_mut ? b : a].name, "` is `mut`; the kernel allows that only with @alias(",
                     params[a].name, ", ", params[b].name, ")");
    }
  }
  return {};
}

}  // namespace

BoundArguments::BoundArguments(const Signature& signature, Arguments arguments)
    : signature_(signature), arguments_(arguments), dims_(signature.dims.size()) {
  std::fill_n(dims_.data(), signature.dims.size(), 0);
  for (size_t index = signature.params.size(); index-- > 0;) {  // Backwards, so that the first extent wins.
    const std::vector<Expr>& shape = signature.params[index].shape;
    if (!arguments[index].given() || static_cast<int>(shape.size()) != arguments[index].rank) continue;
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (const int dim = lone_dim(shape[axis]); dim >= 0) dims_[dim] = arguments[index].shape[axis];
    }
  }
}

bool BoundArguments::matches(Status* why) const {
  const std::vector<Param>& params = signature_.params;
  for (size_t index = 0; index < params.size(); ++index) {
    if (!matches_type(*this, index, why)) return false;
  }
  for (size_t index = 0; index < params.size(); ++index) {
    const Argument& given = arguments_[index];
    for (int axis = 0; given.given() && axis < static_cast<int>(params[index].shape.size()); ++axis) {
      if (given.shape[axis] == integer(params[index].shape[axis])) continue;
      if (why != nullptr) *why = wrong_extent(*this, index, axis);
      return false;
    }
  }
  return true;
}

Status BoundArguments::check() const {
  Status status;
  return matches(&status) ? check_matched() : status;
}

Status BoundArguments::check_matched() const {
  Status status;
  for (size_t index = 0; index < signature_.params.size(); ++index) {
    if (!arguments_[index].has_elements()) continue;
    if (!has_valid_address(*this, index, &status) || !has_valid_strides(*this, index, &status)) return status;
  }
  if (const Requirement* failed = first_unmet(signature_.requirements)) return unmet(*failed);
  return check_overlap(*this);
}

const Requirement* BoundArguments::first_unmet(const std::vector<Requirement>& requirements) const {
  for (const Requirement& requirement : requirements) {
    if (!holds(requirement.condition)) return &requirement;
  }
  return nullptr;
}

Status BoundArguments::unmet(const Requirement& requirement) const {
  const std::string values = values_in(requirement.condition, *this);
  return {Status::Code::UnmetRequirement, concat(signature_.name, ": @require(", requirement.text, ") does not hold",
                                                 values.empty() ? "" : " for ", values)};
}

}  // namespace tile
