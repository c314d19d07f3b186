#include "kernels/trials.h"

#include <doctest/doctest.h>

#include <cmath>
#include <random>
#include <set>

#include "driver/parallel.h"
#include "tile/core/concat.h"

namespace tile::testing {
namespace {

/// What is wrong with one run, or nothing.
std::string flaw_of(Session& session, const Route& route, const Trial& trial) {
  HostValues values = trial.values;
  const Status status = session.run(route, values);
  if (!status.ok()) return std::string(status.message());
  const HostTensor& output = std::get<HostTensor>(values[trial.output]);
  if (output.damaged_guard()) return "it wrote outside its output";
  const std::vector<double> actual = output.values();
  if (actual.size() != trial.expected.size()) return "the output has the wrong size";
  for (size_t k = 0; k < actual.size(); ++k) {
    const double allowed = trial.tolerance * std::max(std::abs(trial.expected[k]), trial.floor);
    if (!(std::abs(actual[k] - trial.expected[k]) <= allowed)) {
      return concat("element ", k, " is ", std::to_string(actual[k]), ", not ", std::to_string(trial.expected[k]));
    }
  }
  return "";
}

}  // namespace

HostTensor random_tensor(DType dtype, const std::vector<int64_t>& shape, Placement placement, unsigned seed) {
  HostTensor tensor(dtype, shape, placement);
  std::minstd_rand generator(seed + 1);
  for (int64_t k = 0; k < tensor.size(); ++k) {
    tensor.set(k, Scalar::from_double(dtype, static_cast<double>(generator() % 256) / 128 - 1));
  }
  return tensor;
}

size_t check_trials(const std::string& path, const std::vector<Trial>& trials, const SessionOptions& options) {
  Unit unit(path);
  Session session(unit, options);
  for (const Trial& trial : trials) REQUIRE(session.want(0, trial.values).ok());
  REQUIRE_MESSAGE(session.compile().ok(), render(unit.diagnostics(), unit.sources()));
  std::vector<Route> routes;
  std::vector<const Trial*> owners;
  for (const Trial& trial : trials) {
    REQUIRE(session.routes(0, trial.values, routes).ok());
    owners.resize(routes.size(), &trial);
  }
  REQUIRE(session.prepare(routes).ok());
  std::vector<std::string> flaws(routes.size());
  parallel_for(routes.size(), [&](size_t k) { flaws[k] = flaw_of(session, routes[k], *owners[k]); });
  std::set<std::string> variants;
  for (size_t k = 0; k < routes.size(); ++k) {
    CHECK_MESSAGE(flaws[k].empty(), routes[k].name, ", ", owners[k]->name, ": ", flaws[k]);
    variants.insert(routes[k].name);
  }
  return variants.size();
}

void check_everywhere(const std::string& path, const std::vector<Trial>& trials, const std::string& arch,
                      size_t least_variants) {
  const Target target = *find_target(arch);
  if (arch == "sm_75") check_trials(path, trials, {.target = target, .place = Place::Interpreter});
  CHECK(check_trials(path, trials, {.target = target, .place = Place::Emulator}) >= least_variants);
  cuda::DeviceInfo gpu;
  if (find_gpu(gpu).ok()) CHECK(check_trials(path, trials, {.target = target, .place = Place::Gpu}) >= least_variants);
}

Status emulate(Unit& unit, const std::string& arch, HostValues& values, emulator::Counters* counters,
               std::function<void(emit::Kernel&)> edit) {
  SessionOptions options{.target = *find_target(arch), .edit = std::move(edit)};
  if (counters != nullptr)
    options.hooks.counted = [counters](const emulator::Counters& counted) { *counters = counted; };
  return Session(unit, options).run(0, values);
}

}  // namespace tile::testing
