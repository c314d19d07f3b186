// One source file on its way through the compiler.
#include "driver/unit.h"

#include "driver/parallel.h"
#include "sema/standard_library.h"
#include "syntax/parse.h"
#include "tile/core/files.h"

namespace tile {

Unit::Unit(const std::string& path, std::vector<std::string> import_paths) : import_paths_(std::move(import_paths)) {
  if (const std::optional<std::string_view> built_in = sema::library_text(path)) {
    file_ = sources_.add(path, *built_in);
    return;
  }
  std::string text;
  // Enough that a file over the limit is still over it once its line ends and encoding are converted.
  const Status status = read_file(path, text, 5 * syntax::max_source_bytes);
  if (!status.ok()) diagnostics_.report({.message = status.message()});
  file_ = sources_.add(path, status.ok() ? text : "");
}

Unit::Unit(const std::string& path, std::string_view text, std::vector<std::string> import_paths,
           std::optional<sema::Selection> selection)
    : file_(sources_.add(path, text)), import_paths_(std::move(import_paths)), selection_(std::move(selection)) {}

const Outline& Unit::outline(const Target& target) {
  if (!outlines_.contains(target.sm)) {
    on_deep_stack([&] {
      std::shared_ptr<const sema::Program> program =
          sema::analyze(sources_, file_, {target.sm, import_paths_, selection_}, diagnostics_);
      Outline written = make_outline(std::move(program), target, diagnostics_);
      outlines_.emplace(target.sm, fuses_ ? with_fusion(std::move(written), diagnostics_) : std::move(written));
    });
  }
  return outlines_.at(target.sm);
}

void Unit::report(const Diagnostics& more) {
  const std::lock_guard lock(mutex_);
  for (const Diagnostic& diagnostic : more.all()) diagnostics_.report(diagnostic);
}

}  // namespace tile
