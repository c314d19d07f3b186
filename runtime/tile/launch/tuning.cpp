// The switch for autotuning, and where its warnings go.
#include "tile/launch/tuning.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

namespace tile {
namespace {

struct Settings {
  Settings() {
    const char* value = std::getenv("TILE_TUNE");
    tuning = value != nullptr && std::string_view(value) == "1";
  }

  std::atomic<bool> tuning;
  std::mutex mutex;
  std::function<void(const std::string&)> handler;
};

Settings& settings() {
  static auto* const only = new Settings;  // Never destroyed: a launch may come from a static's destructor.
  return *only;
}

}  // namespace

void set_tuning(bool on) { settings().tuning = on; }

bool tuning_is_on() { return settings().tuning.load(std::memory_order_relaxed); }

void set_warning_handler(std::function<void(const std::string&)> handler) {
  const std::lock_guard lock(settings().mutex);
  settings().handler = std::move(handler);
}

void warn(const std::string& message) {
  std::unique_lock lock(settings().mutex);
  const std::function<void(const std::string&)> handler = settings().handler;
  lock.unlock();
  if (handler) return handler(message);
  std::fprintf(stderr, "tile: warning: %s\n", message.c_str());
}

}  // namespace tile
