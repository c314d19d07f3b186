#include "fuse/flatten.h"

#include <algorithm>

#include "fuse/algebra.h"
#include "sema/host_expr.h"
#include "tile/core/bind.h"
#include "tile/core/concat.h"
#include "tile/core/plan_text.h"

namespace tile::fuse {
namespace {

bool is_inlined(const sema::Instance& callee) {
  const std::vector<Param>& params = callee.signature.params;
  return callee.candidates.empty() &&
         std::none_of(params.begin(), params.end(), [](const Param& param) { return param.zeroed; });
}

class Inliner {
 public:
  Inliner(sema::Instance& flat, const sema::Call& outer)
      : flat_(flat),
        outer_(outer),
        frame_(flat, outer),
        first_temp_(flat.signature.params.size() + flat.temps.size()) {}

  void run() {
    const sema::Instance inner = flatten(*outer_.callee);
    for (const Requirement& check : frame_.checks()) add_requirement(flat_, outer_.condition, check);
    for (size_t k = outer_.callee->signature.requirements.size(); k < inner.signature.requirements.size(); ++k) {
      const Requirement& check = inner.signature.requirements[k];
      add_requirement(flat_, outer_.condition, {frame_.translate(check.condition), check.text});
    }
    for (Param temp : inner.temps) {
      for (Expr& extent : temp.shape) extent = where_reached(frame_.translate(extent));
      flat_.temps.push_back(std::move(temp));
    }
    flat_.temp_sources.insert(flat_.temp_sources.end(), inner.temp_sources.begin(), inner.temp_sources.end());
    for (sema::Call call : inner.calls) {
      call.condition = sema::both(outer_.condition, frame_.translate(call.condition));
      for (sema::CallArgument& argument : call.arguments) argument = passed_on(argument);
      flat_.calls.push_back(std::move(call));
    }
  }

 private:
  Expr where_reached(const Expr& extent) const {
    return sema::literal_of(outer_.condition) ? extent : Expr::apply(ExprOp::Where, {outer_.condition, extent, 0});
  }

  sema::CallArgument passed_on(sema::CallArgument argument) const {
    if (argument.scalar) argument.scalar = frame_.translate(*argument.scalar);
    if (argument.param < 0) return argument;
    for (Expr& extent : argument.extents) extent = frame_.translate(extent);
    for (Expr& start : argument.starts) start = frame_.translate(start);
    if (argument.param >= std::ssize(outer_.arguments)) {
      argument.param += static_cast<int>(first_temp_ - outer_.arguments.size());
      return argument;
    }
    const sema::CallArgument& whole = outer_.arguments[argument.param];
    if (whole.param < 0) return {};
    argument.param = whole.param;
    for (size_t axis = 0; axis < argument.starts.size(); ++axis)
      argument.starts[axis] = Algebra().normal(Expr::apply(ExprOp::Add, {whole.starts[axis], argument.starts[axis]}));
    return argument;
  }

  sema::Instance& flat_;
  const sema::Call& outer_;
  Frame frame_;
  size_t first_temp_;
};

}  // namespace

sema::Instance flatten(const sema::Instance& pipeline) {
  sema::Instance flat = pipeline;
  flat.calls.clear();
  for (const sema::Call& call : pipeline.calls) {
    if (is_inlined(*call.callee)) {
      Inliner(flat, call).run();
    } else {
      flat.calls.push_back(call);
    }
  }
  return flat;
}

const Param& param_of(const sema::Instance& pipeline, int number) {
  const std::vector<Param>& params = pipeline.signature.params;
  return number < std::ssize(params) ? params[number] : pipeline.temps[number - params.size()];
}

Frame::Frame(const sema::Instance& pipeline, const sema::Call& call)
    : call_(call), callee_(call.callee->signature), dims_(callee_.dims.size()) {
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    const int param = call.arguments[index].param;
    const bool may_lack = param >= 0 && callee_.params[index].optional && param_of(pipeline, param).optional;
    given_.push_back(may_lack ? Expr::leaf(ExprOp::Given, param) : Expr(param >= 0 ? 1 : 0));
  }
  bind_dims();
  add_checks();
}

/// Any extent that is surely there will do, since the checks make them all agree.
void Frame::bind_dims() {
  for (const bool is_sure : {false, true}) {
    for (size_t index = callee_.params.size(); index-- > 0;) {
      const std::vector<Expr>& extents = call_.arguments[index].extents;
      if (sema::literal_of(given_[index]).has_value() != is_sure) continue;
      for (size_t axis = extents.size(); axis-- > 0;) {
        const int dim = lone_dim(callee_.params[index].shape[axis]);
        if (dim < 0) continue;
        dims_[dim] = is_sure ? extents[axis] : Expr::apply(ExprOp::Where, {given_[index], extents[axis], dims_[dim]});
      }
    }
  }
}

void Frame::add_checks() {
  for (size_t index = 0; index < callee_.params.size(); ++index) {
    const Param& param = callee_.params[index];
    const std::vector<Expr>& extents = call_.arguments[index].extents;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const Expr wanted = translate(param.shape[axis]);
      if (Algebra().equal(extents[axis], wanted)) continue;
      checks_.push_back({sema::either(sema::negation(given_[index]), Expr::apply(ExprOp::Eq, {extents[axis], wanted})),
                         concat("`", param.name, "` of `", callee_.name, "` has the extent ",
                                plan::to_text(param.shape[axis], callee_), " on axis ", axis)});
    }
  }
  for (const Requirement& each : callee_.requirements) checks_.push_back({translate(each.condition), each.text});
}

Expr Frame::translate(const Expr& expr) const {
  return substitute(expr, [this](const Expr::Node& node) {
    if (node.op == ExprOp::Dim) return dims_[node.value];
    if (node.op == ExprOp::Given) return given_[node.value];
    const Expr value = call_.arguments[node.value].scalar.value_or(0);
    const DType dtype = callee_.params[node.value].dtype;
    return is_integer(dtype) ? value : Expr::apply(ExprOp::Convert, {value}, static_cast<int64_t>(dtype));
  });
}

void add_requirement(sema::Instance& pipeline, const Expr& condition, const Requirement& requirement) {
  const Expr holds = sema::either(sema::negation(condition), requirement.condition);
  std::vector<Requirement>& all = pipeline.signature.requirements;
  const auto is_same = [&](const Requirement& known) { return same(known.condition, holds); };
  if (constant_of(holds).value_or(0) == 0 && std::none_of(all.begin(), all.end(), is_same))
    all.push_back({holds, requirement.text});
}

}  // namespace tile::fuse
