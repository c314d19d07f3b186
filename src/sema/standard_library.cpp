#include "sema/standard_library.h"

#include <algorithm>

#include "embedded/stdlib_files.h"
#include "tile/core/concat.h"

namespace tile::sema {
namespace {

std::string module_name(const EmbeddedFile& file) {
  std::string name = concat("std.", file.path.substr(0, file.path.rfind('.')));
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

}  // namespace

std::vector<std::string> library_modules() {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : stdlib_files()) names.push_back(module_name(file));
  return names;
}

std::optional<std::string_view> library_text(std::string_view module) {
  for (const EmbeddedFile& file : stdlib_files()) {
    if (module_name(file) == module) return file.text;
  }
  return std::nullopt;
}

std::string library_module_of(std::string_view name) {
  std::string with_kernel;
  for (const EmbeddedFile& file : stdlib_files()) {
    const auto declares = [&](std::string_view keyword, std::string_view opening) {
      return file.text.find(concat("\n", keyword, " ", name, opening)) != std::string_view::npos;
    };
    // The functions among the kernels are their private parts.
    if (declares("fn", "(") && !file.path.starts_with("kernels/")) return module_name(file);
    if (declares("kernel", "<") || declares("pipeline", "<")) with_kernel = module_name(file);
  }
  return with_kernel;
}

}  // namespace tile::sema
