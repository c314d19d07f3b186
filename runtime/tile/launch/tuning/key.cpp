// Sorts launches into buckets.
#include "tile/launch/tuning/key.h"

#include <algorithm>

#include "tile/core/concat.h"
#include "tile/core/plan_text.h"

namespace tile::tuning {
namespace {

/// All that is not positive shares one bucket.
uint64_t bucket_of(int64_t value) {
  if (value <= 1) return value == 1 ? 1 : 0;
  return uint64_t{1} << (64 - __builtin_clzll(static_cast<uint64_t>(value) - 1));
}

std::vector<Expr> sizes_of(const Signature& signature) {
  const std::vector<Param>& params = signature.params;
  const bool takes_pointer =
      std::any_of(params.begin(), params.end(), [](const Param& param) { return param.kind == ParamKind::Pointer; });
  std::vector<Expr> sizes;
  for (size_t dim = 0; dim < signature.dims.size(); ++dim)
    sizes.push_back(Expr::leaf(ExprOp::Dim, static_cast<int64_t>(dim)));
  for (size_t index = 0; takes_pointer && index < params.size(); ++index) {
    if (params[index].kind == ParamKind::Scalar && is_integer(params[index].dtype))
      sizes.push_back(Expr::leaf(ExprOp::Scalar, static_cast<int64_t>(index)));
  }
  return sizes;
}

}  // namespace

Key::Key(const Signature& signature)
    : signature_(signature), sizes_(sizes_of(signature)), parts_(signature.key.empty() ? sizes_ : signature.key) {}

uint64_t Key::bucket_hash(const BoundArguments& arguments, uint64_t seed) const {
  for (const Expr& part : parts_) seed = mix(seed, bucket_of(arguments.integer(part)));
  return seed;
}

std::string Key::bucket_text(const BoundArguments& arguments) const {
  return join(parts_, " ", [&](const Expr& part) {
    const std::string name = plan::to_text(part, signature_);
    return concat(part.nodes().size() == 1 ? name : concat("(", name, ")"), "<=", bucket_of(arguments.integer(part)));
  });
}

std::vector<std::pair<std::string, int64_t>> Key::sizes(const BoundArguments& arguments) const {
  std::vector<std::pair<std::string, int64_t>> all;
  for (const Expr& size : sizes_) all.emplace_back(plan::to_text(size, signature_), arguments.integer(size));
  return all;
}

std::string Key::sizes_text(const BoundArguments& arguments) const {
  return join(sizes(arguments), " ", [](const auto& size) { return concat(size.first, "=", size.second); });
}

}  // namespace tile::tuning
