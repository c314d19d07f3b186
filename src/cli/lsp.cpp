// `tilec lsp`: a language server on standard input and output.
#include <unistd.h>

#include "cli/source_command.h"
#include "lsp/server.h"

namespace tile::cli {
namespace {

class LanguageServer final : public Command {
  std::vector<Option> options() override {
    return {{"--arch", &archs_, "sm_75,...", "The architectures to check for; also spelt -arch"},
            {"-I", &import_paths_, "FOLDER", "Also look here for imports"},
            {"--stdio", &stdio_, "", "Does nothing; some editors pass it"}};
  }

  Exit run() override {
    lsp::Channel channel(STDIN_FILENO, STDOUT_FILENO);
    return lsp::serve(channel, {named_targets(archs_), import_paths_}) ? Exit::Success : Exit::Failure;
  }

  std::vector<std::string> archs_;
  std::vector<std::string> import_paths_;
  bool stdio_ = false;
};

}  // namespace

std::unique_ptr<Command> lsp_command() { return std::make_unique<LanguageServer>(); }

}  // namespace tile::cli
