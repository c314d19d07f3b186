// Builds the text of the runtime's messages, which cannot use a formatting library.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace tile {

/// Joins strings and integers: `concat("axis ", 2)`.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text](const auto& part) {
    if constexpr (std::is_integral_v<std::decay_t<decltype(part)>>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

/// What `spell` gives for each of `items`, with `separator` between.
template <class Items, class Spell>
std::string join(const Items& items, std::string_view separator, const Spell& spell) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    text += concat(first ? "" : separator, spell(item));
    first = false;
  }
  return text;
}

template <class Items>
std::string join(const Items& items, std::string_view separator) {
  return join(items, separator, [](const auto& item) { return item; });
}

}  // namespace tile
