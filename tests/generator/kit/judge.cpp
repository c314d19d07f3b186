// Holds trials in a child process.
#include "generator/kit/judge.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/check.h"

namespace tile::generator {
namespace {

/// A verdict in memory that parent and child share.
struct Record {
  Verdict::Kind kind;
  Coverage coverage;
  char detail[4096];
};

/// The alarm ends a hang. Being noexcept, this never unwinds into the parent's code.
[[noreturn]] void serve(const std::vector<Case>& cases, const SessionOptions& options, Record* record) noexcept {
  ::alarm(120 + 10 * cases.size());
  for (const Verdict& verdict : judge_here(cases, options)) {
    *record = {verdict.kind, verdict.coverage};
    verdict.detail.copy(record->detail, sizeof record->detail - 1);
    ++record;
  }
  ::_exit(0);
}

/// Gives no verdicts if the child died, and says how in `death`.
std::vector<Verdict> judge_in_child(const std::vector<Case>& cases, const SessionOptions& options, std::string& death) {
  const size_t bytes = cases.size() * sizeof(Record);
  void* shared = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  TILE_CHECK(shared != MAP_FAILED, "cannot share {} bytes", bytes);
  const std::span records(static_cast<Record*>(shared), cases.size());
  const pid_t child = ::fork();
  if (child == 0) serve(cases, options, records.data());
  int status = 0;
  TILE_CHECK(child > 0 && ::waitpid(child, &status, 0) == child, "cannot run a child process");

  std::vector<Verdict> verdicts;
  if (status == 0) {
    for (const Record& record : records) verdicts.push_back({record.kind, record.detail, record.coverage});
  } else {
    death = WIFSIGNALED(status) ? ::strsignal(WTERMSIG(status)) : fmt::format("exit status {}", WEXITSTATUS(status));
  }
  ::munmap(shared, bytes);
  return verdicts;
}

}  // namespace

std::vector<Verdict> judge(const std::vector<Case>& cases, const SessionOptions& options) {
  if (cases.empty()) return {};
  std::string death;
  std::vector<Verdict> verdicts = judge_in_child(cases, options, death);
  if (verdicts.empty() && cases.size() == 1) return {{Verdict::Kind::Crashes, death}};
  if (verdicts.empty()) {
    verdicts = judge({cases.begin(), cases.begin() + std::ssize(cases) / 2}, options);
  } else if (options.place == tile::Place::Gpu) {  // After one fault, every launch in that process fails.
    const auto fault = std::find_if(verdicts.begin(), verdicts.end(),
                                    [](const Verdict& v) { return v.kind == Verdict::Kind::Faults; });
    if (fault != verdicts.end()) verdicts.erase(fault + 1, verdicts.end());
  }
  const std::vector<Verdict> rest = judge({cases.begin() + std::ssize(verdicts), cases.end()}, options);
  verdicts.insert(verdicts.end(), rest.begin(), rest.end());
  return verdicts;
}

}  // namespace tile::generator
