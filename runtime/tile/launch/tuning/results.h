// What tuning found, and the files that keep it. docs/tuning.md describes their format.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tile/core/status.h"

namespace tile::tuning {

/// It rises when an older release could misread a file.
inline constexpr int format_version = 1;

/// Stands in place of a GPU's name. Its trials hold counts of work, and not times.
inline constexpr std::string_view emulator_name = "emulator";

/// What a result is stored under.
struct Subject {
  std::string kernel;
  std::string instance;  ///< The `@specialize` values.
  std::string hash;      ///< `plan::Instance::hash`.
  std::string gpu;
  std::string arch;  ///< What the code was compiled for, which may be older than the GPU.
  int size_class = 0;
  bool general = false;
  std::string key;  ///< The buckets, such as "M<=4096 N<=128".

  /// In the order of a file.
  friend bool operator<(const Subject& a, const Subject& b);
  friend bool operator==(const Subject& a, const Subject& b) { return !(a < b) && !(b < a); }
};

struct Trial {
  std::string candidate;
  double time = 0;
  std::string error;  ///< Why it may not win. Empty if it was right.
};

struct Result {
  Subject subject;
  std::string sizes;  ///< Those that were measured, such as "M=4000 N=128".
  std::string date;   ///< In UTC, as "2025-01-31T23:59:59Z".
  std::vector<Trial> trials;

  /// Null if it was not tried.
  const Trial* find(std::string_view candidate) const;
};

/// At most one for each subject, in order. The trials of each are fastest first, and the wrong ones last.
class Results {
 public:
  /// Of two results for one subject, the later counts. It also takes the other's candidates that it lacks, if both
  /// measured the same sizes. A candidate that either found wrong stays wrong.
  void merge(Result result);
  void merge(const Results& other);

  void erase_if(const std::function<bool(const Result&)>& unwanted);

  const Result* find(const Subject& subject) const;
  const std::vector<Result>& all() const { return all_; }

 private:
  std::vector<Result> all_;
};

enum class IfMissing : uint8_t { Fail, Empty };

/// Merges the file's results into `results`: all of them, or none if it is damaged or has a newer format.
Status read_results(const std::string& path, Results& results, IfMissing missing = IfMissing::Fail);

enum class IfUnreadable : uint8_t { Fail, Replace };

/// Reads the file, lets `change` edit what it holds, and replaces it atomically. Processes and threads take turns, so
/// that none loses another's results.
Status update_results(const std::string& path, const std::function<void(Results&)>& change,
                      IfUnreadable unreadable = IfUnreadable::Fail);

}  // namespace tile::tuning
