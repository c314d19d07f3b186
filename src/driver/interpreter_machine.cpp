// Runs an outline on the interpreter, through the same checks and steps as any other launch.
#include <algorithm>

#include "driver/machine.h"
#include "driver/parallel.h"
#include "interp/interpreter.h"
#include "tile/core/concat.h"
#include "tile/launch/host_queue.h"
#include "tile/launch/kernel_launches.h"

namespace tile {
namespace {

class InterpreterQueue final : public HostQueue {
 public:
  InterpreterQueue(Diagnostics& findings, const Outline& outline, interp::Interpreter& interpreter)
      : findings_(findings), outline_(outline), interpreter_(interpreter) {}

  Status run(const plan::KernelStep& step, const BoundArguments& arguments) override {
    Diagnostics diagnostics;
    Status status;
    on_deep_stack([&] {
      const std::optional<ir::Kernel> kernel =
          outline_.program->build(*outline_.candidates[step.kernel].source, diagnostics);
      int64_t programs = 0;
      if (kernel) status = count_programs(kernel->grid, arguments, programs);
      if (kernel && status.ok()) interpreter_.run(*kernel, arguments, diagnostics);
    });
    for (const Diagnostic& diagnostic : diagnostics.all()) findings_.report(diagnostic);
    for (const Diagnostic& diagnostic : diagnostics.all()) {
      if (diagnostic.severity == Severity::Error)
        return {Status::Code::Failed, concat(arguments.signature().name, ": ", diagnostic.message)};
    }
    return status;
  }

  void note_fresh(const Argument& temp) override { interpreter_.mark_unwritten(temp); }
  void note_zeroed(const Argument& tensor) override { interpreter_.mark_written(tensor); }

 private:
  Diagnostics& findings_;
  const Outline& outline_;
  interp::Interpreter& interpreter_;
};

class InterpreterMachine final : public Machine {
 public:
  InterpreterMachine(Unit& unit, const Outline& outline, MachineHooks hooks)
      : unit_(unit), outline_(outline), hooks_(std::move(hooks)) {}

  Status prepare(const std::set<int>&) override { return {}; }

  Status launch(const Request& request) override {
    interp::Interpreter interpreter({.print = hooks_.print});
    return interpret(unit_, outline_, request, interpreter);
  }

 private:
  Unit& unit_;
  const Outline& outline_;
  MachineHooks hooks_;
};

}  // namespace

Status interpret(Diagnostics& findings, const Outline& outline, const Request& request,
                 interp::Interpreter& interpreter) {
  InterpreterQueue queue(findings, outline, interpreter);
  return execute(outline.plan, request, queue);
}

Status interpret(Unit& unit, const Outline& outline, const Request& request, interp::Interpreter& interpreter) {
  Diagnostics findings;
  Status status = interpret(findings, outline, request, interpreter);
  unit.report(findings);
  return status;
}

std::unique_ptr<Machine> open_interpreter(Unit& unit, const Outline& outline, MachineHooks hooks) {
  return std::make_unique<InterpreterMachine>(unit, outline, std::move(hooks));
}

}  // namespace tile
