// `tilec check`: reports all that compiling would, and writes nothing.
#include "cli/source_command.h"
#include "driver/cliffs.h"
#include "driver/module.h"

namespace tile::cli {
namespace {

class Check final : public SourceCommand {
  std::vector<Option> options() override {
    return source_options({{"--no-cliffs", &no_cliffs_, "", "Do not warn of what costs several times the speed"}});
  }

  Exit run_on(Unit& unit, Json&) override {
    const LowerOptions options{.debug = debug_, .observe = no_cliffs_ ? nullptr : cliff_warner(unit)};
    return compile_module(unit, targets(), "", options) ? Exit::Success : Exit::Failure;
  }

  bool no_cliffs_ = false;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<Check>(); }

}  // namespace tile::cli
