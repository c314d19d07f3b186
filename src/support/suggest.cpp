#include "support/suggest.h"

#include <algorithm>
#include <cctype>
#include <numeric>

namespace tile {
namespace {

/// Comparing takes quadratic time, and nobody types a longer name by hand.
constexpr size_t longest_name = 64;

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

/// Insertions, deletions, replacements and swaps of neighbours. A change of case is free.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]);
      if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> closest_name(std::string_view name, const std::vector<std::string>& candidates) {
  if (name.size() > longest_name) return std::nullopt;
  std::optional<std::string> best;
  size_t to_beat = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() >= name.size() + to_beat) continue;
    if (const size_t distance = edit_distance(name, candidate); distance < to_beat) {
      to_beat = distance;
      best = candidate;
    }
  }
  return best;
}

std::string did_you_mean(std::string_view name, const std::vector<std::string>& candidates) {
  const std::optional<std::string> closest = closest_name(name, candidates);
  return closest ? "did you mean `" + *closest + "`?" : "";
}

}  // namespace tile
