#include "fuse/branches.h"

#include <algorithm>
#include <optional>

#include "fuse/algebra.h"
#include "sema/host_expr.h"

namespace tile::fuse {
namespace {

constexpr size_t max_ways = 8;

/// The tests that have been decided on one way through.
class Decisions {
 public:
  Decisions with(const Expr& test, bool holds) const {
    Decisions more = *this;
    more.tests_.emplace_back(test, holds);
    more.condition_ = sema::both(condition_, holds ? test : sema::negation(test));
    if (holds) more.algebra_.assume(test);
    return more;
  }

  const Expr& condition() const { return condition_; }

  /// Gives nothing if that depends on another test, which is then put in `open`.
  std::optional<bool> decide(const Expr& condition, Expr& open) const {
    const std::vector<Expr> parts = parts_of(condition);
    if (root_of(condition) == ExprOp::Not) {
      const std::optional<bool> inner = decide(parts[0], open);
      return inner ? std::optional(!*inner) : std::nullopt;
    }
    if (root_of(condition) == ExprOp::And || root_of(condition) == ExprOp::Or) {
      const std::optional<bool> first = decide(parts[0], open);
      return first == (root_of(condition) == ExprOp::And) ? decide(parts[1], open) : first;
    }
    for (const auto& [test, holds] : tests_) {
      if (same(test, condition)) return holds;
    }
    if (const std::optional<int64_t> known = constant_of(algebra_.with_known_dims(condition))) return *known != 0;
    open = condition;
    return std::nullopt;
  }

 private:
  std::vector<std::pair<Expr, bool>> tests_;
  Expr condition_ = 1;
  Algebra algebra_;
};

/// Leaves out those that a launch would refuse. Gives false if there are too many.
bool add_ways(const sema::Instance& pipeline, const Decisions& decisions, size_t& splits, std::vector<Run>& ways) {
  for (const Requirement& requirement : pipeline.signature.requirements) {
    if (Expr open; decisions.decide(requirement.condition, open) == false && !sema::literal_of(decisions.condition()))
      return true;
  }
  const std::vector<sema::Call>& calls = pipeline.calls;
  Run run;
  for (int number = 0; number < std::ssize(calls); ++number) {
    Expr open;
    const std::optional<bool> is_made = decisions.decide(calls[number].condition, open);
    if (!is_made) {
      return ++splits < max_ways && add_ways(pipeline, decisions.with(open, true), splits, ways) &&
             add_ways(pipeline, decisions.with(open, false), splits, ways);
    }
    if (!*is_made) continue;
    run.calls.emplace_back(calls[number]).condition = decisions.condition();
    run.origins.push_back(number);
  }
  if (!run.calls.empty()) ways.push_back(std::move(run));
  return true;
}

}  // namespace

Runs split_into_runs(const sema::Instance& pipeline) {
  const std::vector<sema::Call>& calls = pipeline.calls;
  Runs runs{{}, true};
  if (size_t splits = 0; add_ways(pipeline, {}, splits, runs.all)) return runs;
  runs = {};
  for (int number = 0; number < std::ssize(calls); ++number) {
    if (number == 0 || !same(calls[number].condition, calls[number - 1].condition)) runs.all.emplace_back();
    runs.all.back().calls.push_back(calls[number]);
    runs.all.back().origins.push_back(number);
  }
  return runs;
}

}  // namespace tile::fuse
