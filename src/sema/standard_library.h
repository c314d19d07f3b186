// Finds the modules of the standard library, which are built into tilec.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tile::sema {

/// Such as "std.nn" and "std.kernels.matmul".
std::vector<std::string> library_modules();

/// The source of the module with that name, if there is one.
std::optional<std::string_view> library_text(std::string_view module);

/// The module that offers a function, or else a kernel or pipeline, of that name. Empty if none does.
std::string library_module_of(std::string_view name);

}  // namespace tile::sema
