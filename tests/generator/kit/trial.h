// Runs generated kernels on the interpreter and as generated code, and compares the two.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/session.h"
#include "generator/kit/case.h"

namespace tile::generator {

/// How much a comparison could see, in elements of the outputs.
struct Coverage {
  int64_t elements = 0;
  int64_t telling = 0;  ///< Changed by the run, to something other than 0, and compared exactly.
  int64_t inexact = 0;
  int64_t unspecified = 0;
  int64_t calls = 0;  ///< Of pipelines, as they were written, and once fused.
  int64_t launches = 0;

  Coverage& operator+=(const Coverage& more);
};

struct Verdict {
  enum class Kind : uint8_t {
    Agrees,
    DoesNotFit,  ///< The compiler declined it for this architecture, as it may.
    Invalid,     ///< Sema or the interpreter refused it.
    Crashes,     ///< Or hangs.
    DoesNotBuild,
    Faults,
    Differs,
  };
  static constexpr std::string_view names[] = {"agrees",         "does not fit", "is invalid", "crashes",
                                               "does not build", "faults",       "differs"};

  Kind kind = Kind::Agrees;
  std::string detail;
  Coverage coverage;

  bool is_failure() const { return kind > Kind::DoesNotFit; }
};

/// One for each case. On the interpreter, a pipeline must give the same bits fused and unfused. Cases are compiled
/// together, which is far quicker than one at a time.
std::vector<Verdict> judge_here(const std::vector<Case>& cases, const SessionOptions& options);

}  // namespace tile::generator
