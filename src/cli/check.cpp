// `tilec check`: reports all that compiling would, and writes nothing.
#include "cli/source_command.h"
#include "driver/module.h"

namespace tile::cli {
namespace {

class Check final : public SourceCommand {
  std::vector<Option> options() override { return source_options({}); }

  Exit run_on(Unit& unit, Json&) override {
    return compile_module(unit, targets(), "", {.debug = debug_}) ? Exit::Success : Exit::Failure;
  }
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace tile::cli
