// The outside compilers that turn generated CUDA into something that runs.
#include "driver/toolchain.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "driver/compile_kernel.h"
#include "driver/disk_cache.h"
#include "driver/process.h"
#include "embedded/kernel_headers.h"
#include "emit/files.h"
#include "support/check.h"
#include "target/target.h"
#include "tile/core/concat.h"
#include "tile/core/files.h"

namespace tile {
namespace {

std::string preamble() {
  return concat("#include \"tile/device/device.h\"\nnamespace generated {\n", kernel_prelude());
}

const std::string& headers_hash() {
  static const std::string hash = content_hash(
      preamble() + join(kernel_headers(), "", [](const EmbeddedFile& file) { return concat(file.path, file.text); }));
  return hash;
}

/// Each kernel's lines count from its own first, so that a line number means the same in any batch.
template <class Spell>
std::string source_of(const std::vector<emit::Kernel>& kernels, const Spell& spell) {
  const auto numbered = [&](const emit::Kernel& kernel) {
    return concat("#line 1 \"", kernel.name, "\"\n", spell(kernel));
  };
  return concat(preamble(), "\n", join(kernels, "", numbered), "}\n");
}

struct NvrtcLibrary {
  using Program = struct OpaqueProgram*;
  using GetSize = int (*)(Program, size_t*);
  using GetText = int (*)(Program, char*);

  void* handle = nullptr;

  template <class Function>
  Function get(const std::string& name) const {
    void* function = ::dlsym(handle, ("nvrtc" + name).c_str());
    TILE_CHECK(function != nullptr, "NVRTC lacks nvrtc{}", name);
    return reinterpret_cast<Function>(function);
  }

  /// `what` is "PTX", "CUBIN" or "ProgramLog".
  std::string output(Program program, const std::string& what) const {
    size_t size = 0;
    get<GetSize>(concat("Get", what, "Size"))(program, &size);
    std::string bytes(size, '\0');
    get<GetText>(concat("Get", what))(program, bytes.data());
    if (what != "CUBIN" && bytes.ends_with('\0')) bytes.pop_back();
    return bytes;
  }
};

void* load_nvrtc() {
  std::vector<std::string> folders = {""};
  for (const std::string& root : cuda_roots()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  for (const std::string& folder : folders) {
    for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"}) {
      if (void* handle = ::dlopen((folder + name).c_str(), RTLD_NOW)) return handle;
    }
  }
  return nullptr;
}

class Nvrtc final : public Toolchain {
 public:
  Nvrtc(NvrtcLibrary library, int sm, GpuImage image)
      : library_(library),
        image_(image),
        arch_(concat("-arch=", image == GpuImage::Ptx ? "compute_" : "sm_", sm,
                     Target{sm}.has_warpgroups() ? "a" : "")) {}

  std::string identity() const override {
    int major = 0;
    int minor = 0;
    library_.get<int (*)(int*, int*)>("Version")(&major, &minor);
    return concat("nvrtc ", major, ".", minor, " ", arch_, " ", headers_hash());
  }

  Status compile(const std::vector<emit::Kernel>& kernels, std::string& image) const override {
    const auto spell = [](const emit::Kernel& kernel) { return emit::kernel_definition(kernel, "extern \"C\""); };
    return compile_source(source_of(kernels, spell), image);
  }

  Status compile_source(const std::string& source, std::string& image) const {
    using Program = NvrtcLibrary::Program;
    std::vector<const char*> texts;
    std::vector<const char*> paths;
    for (const EmbeddedFile& file : kernel_headers()) {  // Both views are of string literals, so they end in a zero.
      texts.push_back(file.text.data());
      paths.push_back(file.path.data());
    }
    Program program = nullptr;
    library_.get<int (*)(Program*, const char*, const char*, int, const char**, const char**)>("CreateProgram")(
        &program, source.c_str(), "kernels.cu", static_cast<int>(texts.size()), texts.data(), paths.data());
    const char* flags[] = {"-std=c++17", arch_.c_str()};
    const int result = library_.get<int (*)(Program, int, const char**)>("CompileProgram")(program, 2, flags);
    image = library_.output(program, result != 0 ? "ProgramLog" : image_ == GpuImage::Ptx ? "PTX" : "CUBIN");
    library_.get<int (*)(Program*)>("DestroyProgram")(&program);
    constexpr int rejected = 6;  // NVRTC_ERROR_COMPILATION
    TILE_CHECK(result != rejected, "NVRTC rejects the generated code:\n{}", image);
    if (result == 0) return {};
    return {Status::Code::Unavailable, concat("NVRTC cannot compile with ", arch_, " (error ", result, "): ", image)};
  }

 private:
  NvrtcLibrary library_;
  GpuImage image_;
  std::string arch_;
};

class HostCompiler final : public Toolchain {
 public:
  HostCompiler(const std::string& path, Workload workload)
      : command_{path,
                 "-std=c++17",
                 workload == Workload::Small ? "-O0" : "-O1",
                 "-ffp-contract=off",
                 "-fno-strict-aliasing",
                 "-fvisibility=hidden",
                 "-fPIC",
                 "-shared",
                 "-pipe",
                 "-w",
                 "-DTILE_EMULATE",
                 "-I.",
                 "kernels.cpp",
                 "-o",
                 "kernels.so"} {}

  std::string identity() const override {
    std::error_code ignored;
    const auto changed = std::filesystem::last_write_time(command_[0], ignored).time_since_epoch().count();
    return concat(join(command_, " "), " ", changed, " ", headers_hash());
  }

  Status compile(const std::vector<emit::Kernel>& kernels, std::string& image) const override {
    const TempFolder folder;
    std::vector<FileContents> files = {{folder / "kernels.cpp", source_of(kernels, [](const emit::Kernel& kernel) {
                                          return concat(emit::kernel_definition(kernel, "static"),
                                                        "TILE_EMULATOR_ENTRY(", kernel.name, ")\n");
                                        })}};
    for (const EmbeddedFile& file : kernel_headers()) files.push_back({folder / file.path, std::string(file.text)});
    TILE_TRY(replace_files(files, Durability::Unsynced));
    const ProcessResult result = run_process(command_, {folder.path()});
    if (result.status == 0) return read_file(folder / "kernels.so", image);
    const auto is_blamed = [&](const emit::Kernel& kernel) {
      return result.err.find(kernel.name + ":") != std::string::npos;
    };
    TILE_CHECK(std::none_of(kernels.begin(), kernels.end(), is_blamed), "{} rejects the generated code:\n{}",
               command_[0], result.err);
    return {Status::Code::Failed, concat(command_[0], " ended with status ", result.status, ":\n", result.err)};
  }

 private:
  std::vector<std::string> command_;
};

}  // namespace

Status open_nvrtc(int sm, GpuImage image, std::unique_ptr<Toolchain>& toolchain) {
  static void* const handle = load_nvrtc();
  if (handle == nullptr) {
    return {Status::Code::Unavailable,
            "cannot find NVRTC (libnvrtc.so); install the CUDA toolkit, or set CUDA_HOME to it"};
  }
  toolchain = std::make_unique<Nvrtc>(NvrtcLibrary{handle}, sm, image);
  return {};
}

Status compile_with_nvrtc(const std::string& source, int sm, GpuImage kind, std::string& image) {
  std::unique_ptr<Toolchain> nvrtc;
  TILE_TRY(open_nvrtc(sm, kind, nvrtc));
  return static_cast<const Nvrtc&>(*nvrtc).compile_source(source, image);
}

Status open_host_compiler(Workload workload, std::unique_ptr<Toolchain>& toolchain) {
  const char* chosen = std::getenv("TILE_CXX");
  const std::vector<std::string> names =
      chosen != nullptr ? std::vector<std::string>{chosen} : std::vector<std::string>{"g++", "c++", "clang++"};
  for (const std::string& name : names) {
    if (const std::optional<std::string> path = name.find('/') == std::string::npos ? find_program(name) : name) {
      toolchain = std::make_unique<HostCompiler>(std::filesystem::absolute(*path), workload);
      return {};
    }
  }
  return {Status::Code::Unavailable, concat("the emulator needs a C++ compiler, and there is no ", join(names, " or "),
                                            "; set TILE_CXX, or use `--on interpreter`")};
}

}  // namespace tile
