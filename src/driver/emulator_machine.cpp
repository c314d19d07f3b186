// Runs kernels that the host's compiler builds on the emulator.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>

#include "driver/kernel_store.h"
#include "driver/machine.h"
#include "emit/files.h"
#include "tile/core/concat.h"
#include "tile/launch/emulator_backend.h"

namespace tile {
namespace {

/// Loaded from memory, so that no folder has to allow execution.
class SharedObject {
 public:
  explicit SharedObject(const std::string& image) : file_(::memfd_create("tile-kernels", MFD_CLOEXEC)) {
    if (::write(file_, image.data(), image.size()) == static_cast<ssize_t>(image.size())) {
      handle_ = ::dlopen(path().c_str(), RTLD_NOW | RTLD_LOCAL);
    }
  }

  /// The loader knows an object by its path, so the number stays taken if the object will not unload.
  ~SharedObject() {
    if (handle_ != nullptr) ::dlclose(handle_);
    if (::dlopen(path().c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr) ::close(file_);
  }

  SharedObject(const SharedObject&) = delete;
  SharedObject& operator=(const SharedObject&) = delete;

  void* find(const std::string& symbol) const {
    return handle_ == nullptr ? nullptr : ::dlsym(handle_, symbol.c_str());
  }

 private:
  std::string path() const { return concat("/proc/self/fd/", file_); }

  int file_;
  void* handle_ = nullptr;
};

/// The generated statement at the first line that `error` names, after the comment that gives its source line.
std::string quote_line(const emit::Kernel& kernel, const std::string& error) {
  constexpr std::string_view marker = "line ";
  const size_t place = error.find(marker);
  long remaining = place == std::string::npos ? 0 : std::strtol(error.c_str() + place + marker.size(), nullptr, 10);
  const std::string text = emit::kernel_definition(kernel, "");
  std::string source;
  for (size_t begin = 0; remaining > 0 && begin < text.size(); begin = text.find('\n', begin) + 1) {
    begin = text.find_first_not_of(' ', begin);
    std::string line = concat("\n    ", text.substr(begin, text.find('\n', begin) - begin));
    if (--remaining == 0) return source + line;
    if (text.compare(begin, 2, "//") == 0) source = std::move(line);
  }
  return "";
}

class EmulatorMachine final : public Machine {
 public:
  EmulatorMachine(const emit::Code& code, MachineHooks hooks, std::unique_ptr<Toolchain> compiler)
      : code_(code),
        hooks_(std::move(hooks)),
        store_(code.kernels, std::move(compiler)),
        backend_(code.plan, {[this](int kernel, emulator::Entry& entry) { return load(kernel, entry); },
                             [this](int kernel, emulator::Outcome& outcome) { observe(kernel, outcome); },
                             hooks_.counted != nullptr,
                             [this](const std::set<int>& kernels) { return store_.prepare(kernels); }}) {}

  Status prepare(const std::set<int>& kernels) override { return store_.prepare(kernels); }
  Status launch(const Request& request) override { return backend_.launch(request); }

 private:
  Status load(int kernel, emulator::Entry& entry) {
    KernelStore::Binary binary;
    TILE_TRY(store_.get(kernel, binary));
    const std::lock_guard lock(mutex_);
    const SharedObject& object = objects_.try_emplace(binary.image.get(), *binary.image).first->second;
    entry = reinterpret_cast<emulator::Entry>(object.find(binary.name + "_entry"));
    if (entry != nullptr) return {};
    const char* reason = ::dlerror();
    return {Status::Code::Failed,
            concat("cannot load the compiled kernels: ", reason == nullptr ? "no memory for them" : reason)};
  }

  void observe(int kernel, emulator::Outcome& outcome) const {
    if (hooks_.print && !outcome.printed.empty()) hooks_.print(outcome.printed);
    if (hooks_.counted) hooks_.counted(outcome.counters);
    if (!outcome.ok()) outcome.error += quote_line(code_.kernels[kernel], outcome.error);
  }

  const emit::Code& code_;
  MachineHooks hooks_;
  KernelStore store_;
  EmulatorBackend backend_;
  std::mutex mutex_;
  std::map<const std::string*, SharedObject> objects_;
};

}  // namespace

Status open_emulator(const emit::Code& code, MachineHooks hooks, std::unique_ptr<Machine>& machine, Workload workload) {
  std::unique_ptr<Toolchain> compiler;
  TILE_TRY(open_host_compiler(workload, compiler));
  machine = std::make_unique<EmulatorMachine>(code, std::move(hooks), std::move(compiler));
  return {};
}

}  // namespace tile
