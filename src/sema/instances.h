// Makes the instances of kernels and pipelines, with their candidates, and builds a candidate's IR.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sema/annotations.h"
#include "sema/program.h"
#include "sema/size_classes.h"

namespace tile::sema {

/// Everything that decides one candidate's IR.
struct Recipe {
  const Definition* kernel = nullptr;
  Choice choice;
  bool precise = false;
  std::vector<SizeClass> classes;
  std::shared_ptr<const Signature> signature;
};

std::optional<ir::Kernel> build_recipe(const Context& context, const Recipe& recipe);

/// Attaches the choice to each error that the evaluator reports from now on.
void note_choice(Evaluator& evaluator, const ast::Function& function, const Choice& choice);

/// One choice of all of a declaration's generic parameters, which no `@require` rules out when compiling.
struct Variant {
  Choice choice;
  Choice tuned;
  Knobs knobs;
  std::vector<Requirement> requirements;       ///< In an instance, those that its other variants do not share.
  std::vector<std::optional<int64_t>> bounds;  ///< Of each dimension.
};

/// What a pipeline passes down to the kernels that it calls.
struct CallSettings {
  Choice fixed;
  bool precise = false;
};

class Instantiator {
 public:
  Instantiator(const Context& context, std::vector<Recipe>& recipes) : context_(context), recipes_(recipes) {}

  const Context& context() const { return context_; }

  /// Every instance that agrees with the settings, of which there is at least one. Throws `Failure` after an error.
  const std::vector<std::shared_ptr<const Instance>>& instances(const Definition& definition,
                                                                const CallSettings& settings);

  /// The pipelines that are being instantiated, outermost first.
  const std::vector<const Definition*>& active() const { return active_; }

 private:
  using Instances = std::vector<std::shared_ptr<const Instance>>;

  Instances make_instances(const Definition& definition, const CallSettings& settings);
  std::vector<Variant> read_variants(const Definition& definition, const Choice& specialized,
                                     const std::vector<Choice>& tunings, Instance& instance, std::string& unmet);
  std::vector<Demand> demands_of(const Definition& kernel, const std::vector<Variant>& variants) const;
  bool add_candidates(const Definition& kernel, const std::vector<Variant>& variants, bool precise, Instance& instance);

  Context context_;
  std::vector<Recipe>& recipes_;
  std::map<std::tuple<const Definition*, std::string, bool>, Instances> cache_;  ///< Empty after an error.
  std::vector<const Definition*> active_;
};

}  // namespace tile::sema
