#include "sema/pipelines.h"

#include <algorithm>

#include "sema/convert.h"
#include "sema/host_expr.h"
#include "sema/language_limits.h"
#include "sema/pipeline_calls.h"
#include "sema/signature.h"

namespace tile::sema {
namespace {

using ir::OpKind;

/// Counts the kernels that one run of the instance may launch, but stops once past the limit.
void count_launches(const Instance& instance, size_t& count) {
  for (const Call& call : instance.calls) {
    if (++count > max_pipeline_calls) return;
    count_launches(*call.callee, count);
  }
}

/// Takes the statements that are a pipeline's own. The evaluator runs the rest: `let`, `const`, `if` and `for const`.
class PipelineBody {
 public:
  PipelineBody(Instantiator& instantiator, const Definition& pipeline, Instance& instance)
      : instantiator_(instantiator),
        pipeline_(pipeline),
        instance_(instance),
        evaluator_(instantiator.context(), *pipeline.module),
        e_(evaluator_.emitter()) {}

  /// Adds the variant's calls, each under `condition`.
  void run(const Variant& variant, const Expr& condition, bool precise) {
    const ast::Function& function = *pipeline_.function;
    condition_ = condition;
    inherited_.precise = precise;
    for (const Argument& setting : variant.tuned) {
      if (find_generic(function, setting.name) == nullptr) inherited_.fixed.push_back(setting);  // A knob.
    }
    note_choice(evaluator_, function, variant.choice);
    declare_signature(evaluator_, function, variant.choice);
    for (Dimension& dimension : e_.dimensions) dimension.bound.reset();  // A pipeline has no size classes.
    std::vector<Param>& params = e_.kernel.signature.params;
    params.insert(params.end(), instance_.temps.begin(), instance_.temps.end());

    evaluator_.run_pipeline(function.body, [&](const ast::Stmt& statement) { return take(statement); });
    evaluator_.stop_if_failed();
    for (const ir::Op& op : e_.kernel.ops) {
      const bool has_effect = op.op_class() == ir::OpClass::Write || op.op_class() == ir::OpClass::Read;
      if (has_effect) e_.fail_at(op.location.statement, Diag::NotInPipeline);
    }
  }

 private:
  bool take(const ast::Stmt& statement) {
    if (const auto* temp = statement.as<ast::Temp>()) return declare_temp(*temp);
    if (const auto* let = statement.as<ast::Let>()) return name_slice(*let);
    if (const auto* evaluate = statement.as<ast::Evaluate>()) return call(*evaluate->value);
    const auto* loop = statement.as<ast::For>();
    if (statement.as<ast::If>() == nullptr && (loop == nullptr || !loop->is_const)) e_.fail(Diag::NotInPipeline);
    return false;
  }

  bool declare_temp(const ast::Temp& temp) {
    if (temp.type.kind != ast::Type::Kind::Tensor) e_.fail_at(temp.type.range, Diag::TempNotTensor);
    const Tensor tensor = declare_tensor(evaluator_, temp.name, temp.type);
    Param& param = e_.kernel.signature.params.back();
    param.is_mut = true;
    param.strided = false;
    // A launch allocates every temp, and an extent may be negative where its branch is not taken.
    if (const Expr is_reached = condition(); !literal_of(is_reached)) {
      for (Expr& extent : param.shape) {
        if (!literal_of(extent)) extent = Expr::apply(ExprOp::Where, {is_reached, extent, 0});
      }
    }
    instance_.temps.push_back(param);
    instance_.temp_sources.push_back({temp.name.range, !annotations_named(*pipeline_.function, "fused").empty()});
    evaluator_.scope().bind(temp.name.text, tensor);
    return true;
  }

  bool name_slice(const ast::Let& let) {
    if (let.kind == ast::Let::Kind::Var) e_.fail(Diag::NotInPipeline);
    if (let.kind != ast::Let::Kind::Let || let.unpacks || let.element_type) return false;
    evaluator_.scope().bind(let.names.front().text, with_type(e_, evaluate(*let.value)));
    return true;
  }

  bool call(const ast::Expr& expr) {
    const auto* node = expr.as<ast::Call>();
    const auto* name = node != nullptr ? node->callee->as<ast::Name>() : nullptr;
    const Definition* callee =
        name != nullptr ? pipeline_.module->find(e_, name->text, {Definition::Kind::Launchable}) : nullptr;
    if (callee == nullptr) return false;
    const std::vector<const Definition*>& active = instantiator_.active();
    if (std::count(active.begin(), active.end(), callee) != 0) e_.fail(Diag::Recursion, name->text);
    if (active.size() > max_pipeline_depth) e_.fail(Diag::TooDeep, max_pipeline_depth);

    std::vector<Argument> arguments;
    for (const ast::Argument& argument : node->arguments) {
      const std::string_view label = argument.name ? std::string_view(argument.name->text) : std::string_view();
      arguments.push_back({label, evaluate(*argument.value), argument.value->range});
    }
    e_.at = expr.range;
    ResolvedCall resolved = resolve_call(instantiator_, e_, *callee, arguments, inherited_);
    for (const Requirement& requirement : resolved.requirements) require(requirement);
    for (Call& each : resolved.calls) {
      each.condition = both(condition(), each.condition);
      count_launches(*each.callee, ++launches_);
      instance_.calls.push_back(std::move(each));
    }
    if (launches_ > max_pipeline_calls) e_.fail(Diag::TooManyCalls, max_pipeline_calls);
    return true;
  }

  /// As in a kernel, but indexing a tensor takes a slice of it.
  Value evaluate(const ast::Expr& expr) {
    const auto* index = expr.as<ast::Index>();
    if (index == nullptr) return evaluator_.evaluate(expr);
    const Value base = evaluate(*index->base);
    const Subscripts subscripts = evaluator_.evaluate_subscripts(*index);
    const Scoped at(e_.at, expr.range);
    return base.is<Tensor>() ? slice(base.get<Tensor>(), subscripts) : subscript(e_, base, subscripts);
  }

  Value slice(const Tensor& tensor, const Subscripts& subscripts) {
    const std::vector<Value>& extents = tensor.shape.items();
    if (subscripts.size() != extents.size()) e_.fail(Diag::IndexCount, tensor, extents.size(), subscripts.size());
    const std::string whole(e_.text(e_.at));
    std::vector<Value> starts;
    std::vector<Value> shape;
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const Subscript& part = subscripts[axis];
      const Scoped at(e_.at, part.range);
      if (part.value) e_.fail(Diag::PipelineIndex);
      const Value zero = Constant::of_integer(0);
      const Value lo = part.lo ? bound(*part.lo) : zero;
      const Value hi = part.hi ? bound(*part.hi) : extents[axis];
      if (part.lo || part.hi) {
        const Expr is_inside = both(both(at_most(zero, lo), at_most(lo, hi)), at_most(hi, extents[axis]));
        if (literal_of(is_inside) == 0) e_.fail(Diag::IndexOutside, e_.text(part.range), source_text(extents[axis]));
        require({is_inside, "`" + whole + "` is inside `" + spell(tensor.name) + "`"});
      }
      starts.push_back(tensor.starts ? arithmetic(e_, OpKind::Add, {tensor.starts->items()[axis], lo}) : lo);
      shape.push_back(part.lo ? arithmetic(e_, OpKind::Sub, {hi, lo}) : hi);
    }
    return Tensor{tensor.param, tensor.name, Tuple(std::move(shape)), Tuple(std::move(starts))};
  }

  Value bound(const Value& value) {
    if (!value.is<Constant>()) return to_scalar_index(e_, value);
    const int64_t index = constant_integer(e_, value);
    if (index < 0) e_.fail(Diag::NegativeIndex, index);
    return Constant::of_integer(index);
  }

  Expr at_most(const Value& a, const Value& b) { return to_host(e_, arithmetic(e_, OpKind::Le, {a, b})); }

  /// When the current statement runs.
  Expr condition() {
    Expr result = condition_;
    for (const Evaluator::Condition& each : evaluator_.conditions()) {
      const Expr value = to_host(e_, each.value);
      result = both(result, each.holds ? value : negation(value));
    }
    return result;
  }

  void require(const Requirement& requirement) {
    const Expr holds = either(negation(condition()), requirement.condition);
    if (literal_of(holds) != 1) instance_.signature.requirements.push_back({holds, requirement.text});
  }

  Instantiator& instantiator_;
  const Definition& pipeline_;
  Instance& instance_;
  Evaluator evaluator_;
  Emitter& e_;
  Expr condition_ = 1;
  CallSettings inherited_;
  size_t launches_ = 0;
};

}  // namespace

void add_calls(Instantiator& instantiator, const Definition& pipeline, const std::vector<Variant>& variants,
               bool precise, Instance& instance) {
  Expr none_fits = 1;
  std::string quoted;
  for (const Variant& variant : variants) {
    if (literal_of(none_fits) == 0) {
      Reporter reporter(instantiator.context().sources, instantiator.context().diagnostics);
      reporter.at = instance.range;
      reporter.report(Diag::PipelineNotTuned, pipeline.name());
      break;
    }
    Expr fits = 1;
    for (const Requirement& requirement : variant.requirements) {
      fits = both(fits, requirement.condition);
      quoted = requirement.text;
    }
    PipelineBody(instantiator, pipeline, instance).run(variant, both(none_fits, fits), precise);
    none_fits = both(none_fits, negation(fits));
  }
  if (literal_of(none_fits) != 0) instance.signature.requirements.push_back({negation(none_fits), quoted});
}

}  // namespace tile::sema
