// Turns the user's names into C++ identifiers that mean nothing else.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tile {

/// `name`, changed only if C++, CUDA, a system header's macro or generated code could give it another meaning.
/// Different names stay different.
std::string cpp_name(std::string_view name);

/// Hands out identifiers that no visible declaration has.
class NameScopes {
 public:
  /// `wish`, which has been through `cpp_name` or is ours, with a number after it if it is taken.
  std::string fresh(const std::string& wish);

  /// As `fresh`, for a declaration in the outermost scope that is added late: no scope has ever had this name.
  std::string fresh_outermost(const std::string& wish);

  void open() { scopes_.emplace_back(); }
  void close();

 private:
  std::set<std::string> visible_;
  std::set<std::string> ever_;
  std::map<std::string, int> last_number_;
  std::vector<std::vector<std::string>> scopes_;
};

}  // namespace tile
