// Tells other build systems where the runtime is: in an installation, or else in the tree that tilec was built in.
#pragma once

#include <string>

namespace tile::cli {

std::string compile_flags();
std::string link_flags();

}  // namespace tile::cli
