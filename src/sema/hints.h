// What to offer for a name that is not known: the `.tile` spelling of a Python or Triton habit, or a near name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tile::sema {

/// `known` holds the names in scope, nearest first. Gives nothing if there is no good guess.
std::string hint_for_name(std::string_view name, const std::vector<std::string>& known);

/// For `tl.load` or `np.exp`, where `package` is not in scope. Gives nothing unless it is a Python package's name.
std::string hint_for_package(std::string_view package, std::string_view member);

/// For `v.T` or `v.to`.
std::string hint_for_member(std::string_view member);

/// The words that only a built-in function gives a meaning to.
inline constexpr std::string_view symbol_names[] = {"tf32", "relaxed", "acquire", "release", "acq_rel"};

/// All that may follow a `.`.
std::vector<std::string> member_names();

}  // namespace tile::sema
