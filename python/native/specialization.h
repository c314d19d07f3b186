// One kernel or pipeline with its constants fixed, ready to run on one device. Nothing here needs the GIL.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "driver/machine.h"
#include "native/source.h"

namespace tile::python {

/// From now on, `Specialization::launch` gives them, and they are not printed.
void collect_tuning_warnings();

/// Safe from many threads.
class Specialization {
 public:
  /// Generates CUDA for every candidate. Machine code is built when a launch first needs it.
  Specialization(const Source& source, sema::Selection selection, int device, MachineHooks hooks);

  const plan::Instance& instance() const { return plan().instances[plan().entries.front().instances.front()]; }

  /// Gives the interpreter's or the tuner's new warnings.
  std::string launch(Arguments arguments, Stream stream, bool wait);

  /// Builds the machine code of every candidate that could run these arguments, and runs none.
  void prepare(Arguments arguments);

  /// Names the variants that a launch would run.
  std::string choice(Arguments arguments) const;

 private:
  const plan::Plan& plan() const { return code_ ? code_->plan : outline_->plan; }
  void open_on_gpu(const Source& source);
  void generate(const Source& source, const Target& target);
  std::string interpret(const Request& request);

  std::unique_ptr<Unit> unit_;
  int device_;
  bool tune_;
  int shared_bytes_ = INT_MAX;
  const Outline* outline_ = nullptr;
  std::optional<emit::Code> code_;  ///< Nothing on the interpreter.
  std::unique_ptr<Machine> machine_;
  std::mutex diagnostics_mutex_;
};

}  // namespace tile::python
