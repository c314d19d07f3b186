// Keeps tuning results in order, and merges them.
#include "tile/launch/tuning/results.h"

#include <algorithm>
#include <tuple>

namespace tile::tuning {
namespace {

bool comes_before(const Result& result, const Subject& subject) { return result.subject < subject; }

void take_from_earlier(Result& later, const Result& earlier) {
  for (const Trial& trial : earlier.trials) {
    const Trial* again = later.find(trial.candidate);
    if (again == nullptr && (!trial.error.empty() || earlier.sizes == later.sizes)) {
      later.trials.push_back(trial);
    } else if (again != nullptr && again->error.empty() && !trial.error.empty()) {
      later.trials[again - later.trials.data()] = trial;
    }
  }
}

}  // namespace

bool operator<(const Subject& a, const Subject& b) {
  const auto fields = [](const Subject& s) {
    return std::tie(s.kernel, s.instance, s.gpu, s.arch, s.size_class, s.general, s.key, s.hash);
  };
  return fields(a) < fields(b);
}

const Trial* Result::find(std::string_view candidate) const {
  const auto found =
      std::find_if(trials.begin(), trials.end(), [&](const Trial& each) { return each.candidate == candidate; });
  return found == trials.end() ? nullptr : &*found;
}

void Results::merge(Result result) {
  auto place = std::lower_bound(all_.begin(), all_.end(), result.subject, comes_before);
  if (place != all_.end() && place->subject == result.subject) {
    if (result.date >= place->date) std::swap(*place, result);
    take_from_earlier(*place, result);
  } else {
    place = all_.insert(place, std::move(result));
  }
  std::stable_sort(place->trials.begin(), place->trials.end(), [](const Trial& a, const Trial& b) {
    return a.error.empty() && (!b.error.empty() || a.time < b.time);
  });
}

void Results::merge(const Results& other) {
  for (const Result& result : other.all_) merge(result);
}

void Results::erase_if(const std::function<bool(const Result&)>& unwanted) {
  all_.erase(std::remove_if(all_.begin(), all_.end(), unwanted), all_.end());
}

const Result* Results::find(const Subject& subject) const {
  const auto place = std::lower_bound(all_.begin(), all_.end(), subject, comes_before);
  return place != all_.end() && place->subject == subject ? &*place : nullptr;
}

}  // namespace tile::tuning
