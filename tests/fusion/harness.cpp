#include "fusion/harness.h"

#include <doctest/doctest.h>

#include "interp/interpreter.h"

namespace tile::testing {
namespace {

void require_ran(const Status& status, Unit& unit) {
  REQUIRE_MESSAGE(status.ok(), status.message(), "\n", render(unit.diagnostics(), unit.sources()));
}

int entry_of(const Outline& outline, const std::string& name) {
  const std::optional<int> entry = outline.find_entry(name);
  REQUIRE_MESSAGE(entry.has_value(), name);
  return entry.value_or(0);
}

}  // namespace

const Outline& fused_outline(Unit& unit) {
  const Outline& outline = unit.outline(all_targets[0]);
  REQUIRE_MESSAGE(!unit.diagnostics().has_errors(), render(unit.diagnostics(), unit.sources()));
  return outline;
}

const fuse::Record& record_of(Unit& unit, const std::string& name) {
  const Outline& outline = fused_outline(unit);
  return outline.fusion.at(outline.plan.entries[entry_of(outline, name)].instances.front());
}

Ran run_pipeline(Unit& unit, const std::string& name, const RunOptions& options) {
  const Outline& outline = options.fuses ? fused_outline(unit) : fused_outline(unit).as_written();
  const int entry = entry_of(outline, name);
  Ran ran;
  Inputs inputs(outline, entry);
  const std::vector<std::string> names = inputs.names();
  for (const auto& [size, value] : options.sizes) {
    if (std::count(names.begin(), names.end(), size) != 0)
      require_ran(inputs.assign(size, std::to_string(value)), unit);
  }
  std::vector<std::string> notes;
  require_ran(inputs.make(outline.plan.entries[entry].instances.front(), {.random_outputs = true, .optionals = true},
                          ran.values, notes),
              unit);
  interp::Interpreter unused({.notes = false});
  require_ran(
      interpret(unit, outline, {entry, arguments_of(ran.values), Stream().measuring_workspace(ran.workspace)}, unused),
      unit);

  const auto count = [&ran](const emulator::Counters& each) {
    ran.bytes += each.global_loads.bytes + each.global_stores.bytes;
  };
  Session session(unit, outline, {.place = options.place, .narrowing = options.narrowing, .hooks = {.counted = count}});
  Route route;
  require_ran(session.run(entry, ran.values, &route), unit);
  ran.route = route.name;
  ran.launches = route.kernels.size();
  return ran;
}

bool have_same_bits(const Ran& a, const Ran& b) {
  return std::equal(a.values.begin(), a.values.end(), b.values.begin(), b.values.end(),
                    [](const auto& x, const auto& y) {
                      const auto* tensor = std::get_if<HostTensor>(&x);
                      return tensor == nullptr || tensor->has_same_storage(std::get<HostTensor>(y));
                    });
}

}  // namespace tile::testing
