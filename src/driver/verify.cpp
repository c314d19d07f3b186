// Runs every candidate and variant at awkward sizes and placements, against the interpreter.
#include "driver/verify.h"

#include <algorithm>

#include "driver/awkward_sizes.h"
#include "driver/parallel.h"
#include "tile/core/concat.h"

namespace tile {
namespace {

struct Trial {
  Placement placement;
  Route route;
  Status status;
};

/// One set of data, and every way that it is run.
struct Case {
  int instance = 0;
  Filling filling;
  HostValues values;
  Status reference_status;
  std::vector<Trial> trials;
  Comparison elements;
  std::string note;
};

class Verifier {
 public:
  Verifier(Unit& unit, Session& session, const Inputs& inputs, const VerifyOptions& options, VerifyReport& report)
      : unit_(unit),
        session_(session),
        outline_(session.outline()),
        inputs_(inputs),
        options_(options),
        report_(report) {}

  Status run() {
    std::vector<int> instances;
    TILE_TRY(inputs_.find_instances(instances));
    if (!inputs_.expected().empty()) instances.resize(1);  // Instances differ in meaning, so one result fits one.
    for (const int instance : instances) TILE_TRY(add_cases(instance));
    TILE_TRY(session_.compile());
    std::vector<Route> routes;
    for (Case& each : cases_) {
      TILE_TRY(add_trials(each));
      for (const Trial& trial : each.trials) routes.push_back(trial.route);
    }
    TILE_TRY(session_.prepare(routes));
    parallel_for(cases_.size(), [this](size_t index) { run_case(cases_[index]); });
    for (const Case& each : cases_) record(each);
    note_unreached(instances);
    return {};
  }

 private:
  const Signature& signature_of(const Case& each) const { return outline_.plan.instances[each.instance].signature; }

  /// A case that was made up may break a requirement of something that a pipeline calls. Then it is only left out.
  Status add_cases(int instance) {
    const bool expects = !inputs_.expected().empty();
    const size_t before = cases_.size();
    Status refusal(Status::Code::InvalidArgument, concat("found no small sizes that meet the requirements of ",
                                                         outline_.plan.instances[instance].signature.name,
                                                         "; give some as NAME=SIZE, or in @example"));
    for (const Sizes& sizes : expects ? std::vector<Sizes>(1) : awkward_sizes(outline_, inputs_, instance)) {
      for (const bool optionals : {false, true}) {
        Case each{instance, {sizes, options_.seed, !expects, !expects, optionals}};
        Status status = inputs_.make(instance, each.filling, each.values, report_.notes);
        if (status.ok()) status = session_.want(inputs_.entry(), each.values);
        if (!status.ok()) {
          refusal = status;
          break;
        }
        const bool left_some_out = std::any_of(each.values.begin(), each.values.end(),
                                               [](const HostValue& value) { return value.index() == 0; });
        cases_.push_back(std::move(each));
        if (!left_some_out || expects) break;
      }
    }
    return cases_.size() > before ? Status() : refusal;
  }

  HostValues placed(const Case& each, Placement placement) const {
    HostValues values = each.values;
    for (size_t index = 0; index < values.size() && placement != Placement::Dense; ++index) {
      auto* tensor = std::get_if<HostTensor>(&values[index]);
      if (tensor == nullptr) continue;
      const bool cannot_transpose = placement == Placement::Transposed && !signature_of(each).params[index].strided;
      *tensor = tensor->placed(cannot_transpose ? Placement::Padded : placement);
    }
    return values;
  }

  std::vector<Placement> placements(const Case& each) const {
    if (options_.placement) return {*options_.placement};
    if (session_.options().place == Place::Interpreter) return {Placement::Dense};
    std::vector<Placement> all = {Placement::Dense, Placement::Padded, Placement::Misaligned};
    const std::vector<Param>& params = signature_of(each).params;
    if (std::any_of(params.begin(), params.end(), [](const Param& param) { return param.strided; }))
      all.push_back(Placement::Transposed);
    return all;
  }

  Status add_trials(Case& each) const {
    for (const Placement placement : placements(each)) {
      std::vector<Route> routes;
      TILE_TRY(session_.routes(inputs_.entry(), placed(each, placement), routes));
      // A launch takes a general variant only where no fast one will do, and the misaligned view covers it anyway.
      if (!options_.placement && placement != Placement::Misaligned && !routes.front().general) {
        std::erase_if(routes, [](const Route& route) { return route.general; });
      }
      for (const Route& route : routes) each.trials.push_back({placement, route});
    }
    return {};
  }

  /// A kernel may rely on outputs that start as zeros, as they do in `tilec run`.
  void compute_reference(Case& each, Reference& reference) const {
    Diagnostics findings;
    each.reference_status = reference.compute(findings, outline_, inputs_.entry(), each.values);
    if (!each.reference_status.ok() && each.filling.random_outputs) {
      Filling filling = each.filling;
      filling.random_outputs = false;
      HostValues values;
      std::vector<std::string> same_notes;
      Diagnostics second_findings;
      if (inputs_.make(each.instance, filling, values, same_notes).ok() &&
          reference.compute(second_findings, outline_, inputs_.entry(), values).ok()) {
        each.note = "the `mut` floats started as zeros, since with random ones " + each.reference_status.message();
        each.reference_status = {};
        each.values = std::move(values);
        findings = std::move(second_findings);
      }
    }
    unit_.report(findings);
  }

  void run_case(Case& each) {
    Reference reference;
    compute_reference(each, reference);
    if (!each.reference_status.ok()) return;
    std::map<Placement, HostValues> before;
    for (Trial& trial : each.trials) {
      if (!before.contains(trial.placement)) before[trial.placement] = placed(each, trial.placement);
      HostValues values = before[trial.placement];
      trial.status = session_.run(trial.route, values);
      if (trial.status.ok())
        trial.status = reference.check(signature_of(each), before[trial.placement], values, each.elements);
      if (trial.status.ok())
        trial.status = check_expected(signature_of(each), values, inputs_.expected(), options_.tolerance, &reference);
    }
  }

  std::vector<std::string> made_up_arguments(const Case& each) const {
    std::vector<std::string> arguments;
    for (const sema::Binding& binding : outline_.instances[each.instance]->specialized)
      arguments.push_back(concat(binding.name, "=", binding.value));
    for (const auto& [name, size] : each.filling.sizes) arguments.push_back(concat(name, "=", size));
    return arguments;
  }

  void record(const Case& each) {
    ++report_.cases;
    if (!each.note.empty()) report_.notes.push_back(each.note);
    report_.elements.compared += each.elements.compared;
    report_.elements.unspecified += each.elements.unspecified;
    if (!each.reference_status.ok()) {
      if (report_.failures.empty())
        report_.failures.push_back({"", each.reference_status.message(), made_up_arguments(each)});
      return;
    }
    for (const Trial& trial : each.trials) {
      const auto known = std::find_if(report_.variants.begin(), report_.variants.end(),
                                      [&](const auto& other) { return other.name == trial.route.name; });
      VerifyReport::Variant& variant = known != report_.variants.end()
                                           ? *known
                                           : report_.variants.emplace_back(VerifyReport::Variant{trial.route.name});
      ++variant.runs;
      if (trial.status.ok() || variant.failures++ > 0) continue;
      report_.failures.push_back(
          {variant.name, trial.status.message(), made_up_arguments(each), trial.route.candidates, trial.placement});
    }
  }

  void note_unreached(const std::vector<int>& instances) {
    std::set<int> reached;
    for (const Case& each : cases_) {
      for (const Trial& trial : each.trials) reached.insert(trial.route.kernels.begin(), trial.route.kernels.end());
    }
    for (const int number : instances) {
      const plan::Instance& instance = session_.plan().instances[number];
      for (const plan::Variant& variant : instance.variants) {
        const std::optional<int> kernel = only_kernel(variant);
        if (kernel && !reached.contains(*kernel) && !options_.placement &&
            session_.options().place != Place::Interpreter) {
          report_.notes.push_back(concat("`", describe(instance, variant), "` was not run: no case met its guards"));
        }
      }
    }
    std::sort(report_.notes.begin(), report_.notes.end());
    report_.notes.erase(std::unique(report_.notes.begin(), report_.notes.end()), report_.notes.end());
  }

  Unit& unit_;
  Session& session_;
  const Outline& outline_;
  const Inputs& inputs_;
  const VerifyOptions& options_;
  VerifyReport& report_;
  std::vector<Case> cases_;
};

}  // namespace

Status verify(Unit& unit, Session& session, const Inputs& inputs, const VerifyOptions& options, VerifyReport& report) {
  return Verifier(unit, session, inputs, options, report).run();
}

}  // namespace tile
