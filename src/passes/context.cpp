#include "passes/context.h"

#include <algorithm>
#include <numeric>

namespace tile::passes {

int alias_group(const Signature& signature, int param) {
  if (signature.aliases.empty()) return param;
  std::vector<int> groups(signature.params.size());
  std::iota(groups.begin(), groups.end(), 0);
  for (const auto& [a, b] : signature.aliases) {
    const int lower = std::min(groups[a], groups[b]);
    const int higher = std::max(groups[a], groups[b]);
    std::replace(groups.begin(), groups.end(), higher, lower);
  }
  return groups[param];
}

bool is_read_only(const Signature& signature, int param) {
  const int group = alias_group(signature, param);
  for (size_t other = 0; other < signature.params.size(); ++other) {
    if (signature.params[other].is_mut && alias_group(signature, static_cast<int>(other)) == group) return false;
  }
  return true;
}

}  // namespace tile::passes
