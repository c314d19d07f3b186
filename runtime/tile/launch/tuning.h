// The switch for autotuning in the running program.
#pragma once

#include <functional>
#include <string>

namespace tile {

/// While it is on, the first launch for each bucket of sizes checks and times the candidates on copies of its `mut`
/// arguments, and stores the result under `cache_folder()`. A launch that is being captured never does.
/// Stored results are used whether it is on or off. It starts on if `TILE_TUNE=1`.
void set_tuning(bool on);
bool tuning_is_on();

/// Where warnings go: a damaged tuning file, a candidate with a wrong result. By default, and after an empty `handler`,
/// that is standard error. It is called on the thread that launches, and must not launch.
void set_warning_handler(std::function<void(const std::string& message)> handler);
void warn(const std::string& message);

}  // namespace tile
