// One source file on its way through the compiler: its text, its imports, and what is wrong with it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "driver/outline.h"
#include "support/diagnostics.h"
#include "target/target.h"

namespace tile {

class Unit {
 public:
  /// Reads the file at `path`. If it cannot, that is an error in `diagnostics`, and the unit is empty.
  explicit Unit(const std::string& path, std::vector<std::string> import_paths = {});

  /// Takes `text` as if it had been read from `path`.
  Unit(const std::string& path, std::string_view text, std::vector<std::string> import_paths,
       std::optional<sema::Selection> selection = {});

  /// With false, a pipeline runs its calls as they are written, `@fused` or not. It must come before `outline`.
  void set_fusion(bool fuses) { fuses_ = fuses; }

  /// Everything but the kernels' bodies, checked for `target`. An entry with an error is left out.
  const Outline& outline(const Target& target);

  /// Adds to `diagnostics()`. Safe from many threads.
  void report(const Diagnostics& more);

  const std::string& path() const { return sources_.path(file_); }
  FileId file() const { return file_; }
  const Sources& sources() const { return sources_; }
  Diagnostics& diagnostics() { return diagnostics_; }

 private:
  Sources sources_;
  FileId file_;
  std::vector<std::string> import_paths_;
  std::optional<sema::Selection> selection_;
  bool fuses_ = true;
  Diagnostics diagnostics_;
  std::mutex mutex_;
  std::map<int, Outline> outlines_;
};

}  // namespace tile
