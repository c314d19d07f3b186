// What Python calls: it matches a call's arguments to parameters and constants, and finds the code for them.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string>
#include <unordered_map>

#include "native/specialization.h"

namespace tile::python {

/// Its methods are entered with the GIL, which guards its table, and release it while they compile or launch.
class Kernel {
 public:
  Kernel(std::shared_ptr<const Source> source, size_t entry);
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  const sema::Entry& entry() const { return entry_; }

  /// The first instance's. The others differ only in element types and extents.
  const std::vector<Param>& params() const { return entry_.instances.front()->signature.params; }

  void launch(const nanobind::args& args, const nanobind::kwargs& kwargs);
  void prepare(const nanobind::args& args, const nanobind::kwargs& kwargs);
  std::string choice(const nanobind::args& args, const nanobind::kwargs& kwargs);

 private:
  class Call;

  std::shared_ptr<const Source> source_;
  const sema::Entry& entry_;
  std::vector<std::string> keywords_;  ///< The parameters, and then the entry's generics.
  std::vector<size_t> selectors_;      ///< Into `keywords_`.
  std::unordered_map<std::string, std::unique_ptr<Specialization>> specializations_;
};

/// Issues a `tilec.KernelWarning`, unless `text` is empty.
void warn(const std::string& text);

}  // namespace tile::python
