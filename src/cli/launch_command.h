// What every command that runs a kernel shares: which kernel, its arguments, its candidates, and where it runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/source_command.h"
#include "driver/inputs.h"
#include "driver/session.h"
#include "tile/launch/compare.h"

namespace tile::cli {

class LaunchCommand : public SourceCommand {
 protected:
  /// The source's options; KERNEL and ARG..., --on, --set, --seed, --expect and its tolerances; and then `own`.
  std::vector<Option> launch_options(const std::vector<Option>& own);

  /// One for each architecture. With no -arch, that is the GPU's own, or sm_75 off a GPU. With no --on, each runs on
  /// the GPU if it can, and else on the emulator.
  std::vector<SessionOptions> sessions() const;

  /// "the emulator", or the GPU's name.
  static std::string place_text(Place place);

  /// The entry that was named, or else all that take the arguments. There is at least one.
  std::vector<int> find_entries(Unit& unit, const Outline& outline) const;

  Inputs read_inputs(const Outline& outline, int entry) const { return read_inputs(outline, entry, assignments()); }
  Inputs read_inputs(const Outline& outline, int entry, const std::vector<std::string>& words) const;

  /// Takes apart `name=value` for `option`, and checks that it names a `mut` parameter of `entry`.
  static sema::Binding output_binding(const Outline& outline, int entry, const std::string& word,
                                      std::string_view option);

  std::vector<std::string> assignments() const;  ///< The ARGs, without the kernel's name.
  uint64_t seed() const;
  std::optional<Tolerance> tolerance() const;

  std::vector<std::string> words_;
  std::vector<std::string> sets_;
  std::vector<std::string> expects_;
  std::string place_;
  std::string seed_;
  std::string absolute_;
  std::string relative_;

 private:
  bool names_kernel() const;
  std::vector<sema::Binding> narrowing() const;
  void check_narrowing(const Outline& outline) const;
};

}  // namespace tile::cli
