// The primitives of sm_90a give what plain formulas give, on the emulator and on a GPU, launched through a plan.
#include <doctest/doctest.h>

#include <cmath>
#include <cstring>
#include <random>

#include "device/hopper_kernels.cu"
#include "driver/machine.h"
#include "driver/toolchain.h"
#include "support/testing.h"
#include "tile/core/concat.h"
#include "tile/core/plan_text.h"
#include "tile/launch/emulator_backend.h"
#include "tile/launch/gpu_backend.h"

namespace tile::testing {
namespace {

using Bytes = std::vector<dev::u8>;

const std::string hopper_path = "tests/device/hopper_kernels.cu";

struct HandKernel {
  const char* name;
  emulator::Entry entry;
};

#define HAND_KERNEL(name) (HandKernel{#name, emulator::enter<hopper::name>})

void must(const Status& status) { REQUIRE_MESSAGE(status.ok(), status.message()); }

/// Runs a kernel as a plan's `launch` line says, on buffers called b0, b1 and so on.
class Runner : KernelLoader {
 public:
  /// With no image, on the emulator.
  explicit Runner(const std::string& image = "") {
    if (!image.empty()) REQUIRE(driver_.load_module(&module_, image.c_str()) == 0);
  }

  void run(const HandKernel& kernel, const std::string& launch, const std::vector<Bytes*>& buffers) {
    std::vector<std::string> names;
    std::vector<Argument> arguments;
    std::string params;
    for (Bytes* buffer : buffers) {
      const auto size = static_cast<int64_t>(buffer->size());
      names.push_back(concat("b", names.size()));
      params += concat(" param ", names.back(), " tensor u8 [", size, "] mut");
      arguments.push_back(Argument::memory(DType::U8, buffer->data(), 1, &size));
    }
    std::vector<plan::Plan> read;
    std::vector<plan::Plan> plans;
    must(plan::from_text(
        concat("tile-plan 1 plan sm_90 kernel k instance k \"\" names [", join(names, ", "), "] dims []", params,
               " variant \"\" launch k ", launch, " entry k selectors [] instances [0]"),
        read));
    must(plan::from_text(plan::to_text(read), plans));
    kernel_ = kernel;
    if (module_ != nullptr) return run_on_device(plans[0], arguments, buffers);
    const auto find = [&](int, emulator::Entry& entry) { return entry = kernel.entry, Status(); };
    must(EmulatorBackend(plans[0], {find, [](int, emulator::Outcome&) {}}).launch({0, arguments}));
  }

 private:
  void run_on_device(const plan::Plan& plan, std::vector<Argument>& arguments, const std::vector<Bytes*>& buffers) {
    const auto call = [&](cuda::Result result) { must(driver_.check(result, concat("run ", kernel_.name))); };
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i]->empty()) continue;
      call(driver_.allocate(&arguments[i].data, buffers[i]->size()));
      call(driver_.copy(arguments[i].data, buffers[i]->data(), buffers[i]->size()));
    }
    must(GpuBackend(plan, *this).launch({0, arguments}));
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i]->empty()) continue;
      call(driver_.copy(buffers[i]->data(), arguments[i].data, buffers[i]->size()));
      call(driver_.free(arguments[i].data));
    }
  }

  bool is_real(size_t) override { return true; }
  Status load(size_t, int, cuda::Function& function) override {
    return driver_.check(driver_.module_function(&function, module_, kernel_.name), "find the kernel");
  }

  const cuda::Driver& driver_ = cuda::Driver::system();
  cuda::Module module_ = nullptr;
  HandKernel kernel_ = {};
};

/// A matrix of `columns` contiguous elements a row, in boxes.
std::string matrix_map(int buffer, int element, int rows, int columns, int box_rows, int swizzle = 128) {
  return concat("tensor_map(b", buffer, " element ", element, " swizzle ", swizzle, " [", columns, " by 1 box ",
                std::max(swizzle, 16) / element, ", ", rows, " by ", columns, " box ", box_rows, "])");
}

template <class T>
struct Matrix {
  Bytes bytes;

  /// Whole numbers from `low` to `high`, times `unit`.
  Matrix(int rows, int columns, int low = 0, int high = 0, float unit = 1) : bytes(sizeof(T) * rows * columns) {
    static std::minstd_rand random;
    for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      const T value = dev::cast<T>(unit * static_cast<float>(low + static_cast<int>(random() % (high - low + 1))));
      std::memcpy(&bytes[at], &value, sizeof value);
    }
  }

  std::vector<float> values() const {
    std::vector<float> all;
    for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      T value;
      std::memcpy(&value, &bytes[at], sizeof value);
      all.push_back(dev::cast<float>(value));
    }
    return all;
  }
};

std::vector<float> plain_product(const std::vector<float>& a, bool a_transposed, const std::vector<float>& b,
                                 bool b_transposed, size_t m, size_t n, size_t k) {
  std::vector<float> c(m * n);
  const float* left = a.data();
  const float* right = b.data();
  for (size_t at = 0; at < c.size(); ++at) {
    float sum = 0;
    for (size_t i = 0; i < k; ++i) {
      sum +=
          left[a_transposed ? i * m + at / n : at / n * k + i] * right[b_transposed ? at % n * k + i : i * n + at % n];
    }
    c[at] = sum;
  }
  return c;
}

struct BoxTrial {
  struct Axis {
    int extent, stride, box, start;
  };
  int element;
  int swizzle;
  std::vector<Axis> axes;
  bool stores = false;
};

void check_box(Runner& runner, const BoxTrial& trial) {
  int bytes = trial.element;
  std::string starts;
  for (const BoxTrial::Axis& axis : trial.axes) bytes *= axis.box;
  for (size_t i = 0; i < 5; ++i) starts += concat(", i32(", i < trial.axes.size() ? trial.axes[i].start : 0, ")");
  Bytes tensor = Matrix<dev::u8>(1, 8192, 1, 255).bytes;
  Bytes raw = Matrix<dev::u8>(1, bytes, 1, 255).bytes;
  Bytes expected = trial.stores ? tensor : raw;
  for (int byte = 0; byte < bytes; ++byte) {
    int rest = byte / trial.element;
    int offset = byte % trial.element;
    bool inside = true;
    for (const BoxTrial::Axis& axis : trial.axes) {
      const int index = axis.start + rest % axis.box;
      inside = inside && index >= 0 && index < axis.extent;
      offset += index * axis.stride * trial.element;
      rest /= axis.box;
    }
    const int place = trial.swizzle == 0 ? byte : byte ^ byte / 128 % (trial.swizzle / 16) * 16;
    if (!trial.stores) expected[place] = inside ? tensor[offset] : 0;
    if (trial.stores && inside) expected[offset] = raw[place];
  }
  const std::string axes = join(trial.axes, ", ", [](const BoxTrial::Axis& axis) {
    return concat(axis.extent, " by ", axis.stride, " box ", axis.box);
  });
  const std::string launch =
      concat("threads 32 shared ", bytes + 8, " grid [1] with [tensor_map(b0 element ", trial.element, " swizzle ",
             trial.swizzle, " [", axes, "]), pointer(b1), i32(", bytes, "), i32(", trial.stores ? 1 : 0, "), i32(",
             trial.axes.size(), ")", starts, "]");
  INFO(launch);
  runner.run(HAND_KERNEL(boxes), launch, {&tensor, &raw});
  CHECK(((trial.stores ? tensor : raw) == expected));
}

void check_boxes(Runner& runner) {
  const BoxTrial both_ways[] = {
      {2, 128, {{72, 1, 64, 16}, {20, 80, 16, 7}}},
      {4, 64, {{20, 1, 16, 8}, {20, 24, 19, 2}}},
      {1, 32, {{48, 1, 32, 32}, {9, 64, 8, 3}, {3, 640, 2, 2}}},
      {8, 0, {{10, 1, 6, 6}}},
      {2, 0, {{16, 1, 24, 0}, {3, 160, 2, 1}, {5, 32, 3, 3}, {2, 800, 2, 0}}},
      {4, 32, {{8, 1, 8, 0}, {2, 8, 4, 1}, {3, 16, 2, 0}, {2, 48, 1, 1}, {4, 96, 2, 3}}},
      {2, 128, {{64, 1, 64, 0}, {1, 0, 8, 0}}},
      {2, 128, {{64, 1, 64, 128}, {4, 64, 8, 0}}},
      {2, 128, {{0, 1, 64, 0}, {4, 0, 8, 0}}},
      {4, 0, {{8, 1, 8, 0}, {0, 8, 8, 0}}},
  };
  for (BoxTrial trial : both_ways) {
    check_box(runner, trial);
    trial.stores = true;
    check_box(runner, trial);
  }
  check_box(runner, {2, 128, {{37, 1, 64, -8}, {5, 40, 16, -3}}});
  check_box(runner, {1, 64, {{3, 1, 64, 0}, {5, 0, 8, 0}}});
}

void check_matrices(Runner& runner) {
  Matrix<dev::u16> in(32, 8, 0, 65535);
  Matrix<dev::u16> out(64, 8);
  runner.run(HAND_KERNEL(matrices), "threads 64 shared 2056 grid [1] with [pointer(b0), pointer(b1)]",
             {&in.bytes, &out.bytes});
  const std::vector<float> source = in.values();
  std::vector<float> expected;
  for (const auto& [matrix, transposed] :
       {std::pair{0, true}, {1, true}, {2, true}, {3, true}, {2, false}, {3, false}, {1, true}, {0, false}}) {
    for (int at = 0; at < 64; ++at) expected.push_back(source[64 * matrix + (transposed ? at % 8 * 8 + at / 8 : at)]);
  }
  CHECK((out.values() == expected));
}

template <class T>
void check_product(Runner& runner, const HandKernel& kernel, int n, bool transpose_a, bool transpose_b) {
  constexpr int size = sizeof(T);
  constexpr int k = 128 / size;
  constexpr int high = dev::is_float<T> ? 4 : dev::is_signed<T> ? 127 : 255;
  constexpr int low = dev::is_same<T, dev::u8> ? 0 : -high;
  Matrix<T> a(64, k, low, high);
  Matrix<T> b(n, k, low, high);
  const std::vector<float> expected = plain_product(a.values(), transpose_a, b.values(), !transpose_b, 64, n, k);
  for (const int swizzle : {0, 32, 64, 128}) {
    INFO(std::string(kernel.name), " with a swizzle of ", swizzle);
    const auto map = [&](int buffer, int count, bool transposed) {
      return transposed ? matrix_map(buffer, size, k, count, k, swizzle)
                        : matrix_map(buffer, size, count, k, count, swizzle);
    };
    Matrix<dev::Choose<dev::is_float<T>, float, int>> out(64, n);
    runner.run(kernel,
               concat("threads 128 shared 41984 grid [1] with [", map(0, 64, transpose_a), ", ", map(1, n, transpose_b),
                      ", pointer(b2), i32(", swizzle, ")]"),
               {&a.bytes, &b.bytes, &out.bytes});
    CHECK((out.values() == expected));
  }
}

void check_products(Runner& runner) {
#define CHECK_PRODUCT(T, N, A, B)                                                                                      \
  check_product<T>(runner, HAND_KERNEL(product_##T##_##N##_##A##_##B), N, hopper::Left::A == hopper::Left::Transposed, \
                   B);
  using dev::bf16, dev::f16, dev::f8e4m3, dev::f8e5m2, dev::i8, dev::u8;
  TILE_PRODUCTS(CHECK_PRODUCT)
}

void check_matmul(Runner& runner, int m, int n, int k) {
  INFO(m, " by ", n, " by ", k);
  Matrix<dev::f16> a(m, k, -2, 2);
  Matrix<dev::f16> b(k, n, -2, 2);
  Matrix<dev::f16> c(m, n, 1, 1);
  runner.run(HAND_KERNEL(matmul),
             concat("threads 384 shared ", hopper::matmul_shared_bytes, " resident 1 grid [cdiv(", m, ", 128), cdiv(",
                    n, ", 256)] with [", matrix_map(0, 2, m, k, 128), ", ", matrix_map(1, 2, k, n, 64), ", ",
                    matrix_map(2, 2, m, n, 16), ", i32(", m, "), i32(", n, "), i32(", k, ")]"),
             {&a.bytes, &b.bytes, &c.bytes});
  CHECK((c.values() == plain_product(a.values(), false, b.values(), false, m, n, k)));
}

void check_attention(Runner& runner) {
  constexpr size_t rows = 384;
  Matrix<dev::f16> q(rows, 128, -16, 16, 0.125);
  Matrix<dev::f16> k(rows, 128, -16, 16, 0.125);
  Matrix<dev::f16> v(rows, 128, -8, 8, 0.125);
  Matrix<dev::f16> out(rows, 128);
  const auto map = [](int buffer) { return matrix_map(buffer, 2, rows, 128, buffer == 3 ? 16 : 128); };
  runner.run(HAND_KERNEL(attention),
             concat("threads 384 shared ", hopper::attention_shared_bytes, " grid [3] with [", map(0), ", ", map(1),
                    ", ", map(2), ", ", map(3), "]"),
             {&q.bytes, &k.bytes, &v.bytes, &out.bytes});
  std::vector<float> weights = plain_product(q.values(), false, k.values(), true, rows, rows, 128);
  std::vector<float> masses(rows);
  for (size_t at = 0; at < weights.size(); ++at) {
    masses[at / rows] += weights[at] = at % rows > at / rows ? 0 : std::exp(weights[at] / std::sqrt(128.0F));
  }
  const std::vector<float> sums = plain_product(weights, false, v.values(), false, rows, 128, rows);
  const std::vector<float> actual = out.values();
  int wrong = 0;
  for (size_t at = 0; at < sums.size(); ++at)
    wrong += std::abs(actual[at] - sums[at] / masses[at / 128]) < 1e-3 ? 0 : 1;
  CHECK(wrong == 0);
}

void check_hand_kernels(Runner& runner) {
  check_matrices(runner);
  check_products(runner);
  check_matmul(runner, 130, 264, 328);
  check_matmul(runner, 1, 8, 0);
  check_attention(runner);
  check_boxes(runner);
}

TEST_CASE("kernels over the primitives of sm_90a match their formulas on the emulator") {
  Runner runner;
  check_hand_kernels(runner);
}

TEST_CASE("on a GPU, kernels over the primitives of sm_90a match the same formulas") {
  cuda::DeviceInfo gpu;
  if (const Status found = find_gpu(gpu); !found.ok()) return skip(found.message());
  if (gpu.sm != 90) return skip("the GPU is not sm_90");
  cuda::DeviceScope scope(cuda::Driver::system());
  must(scope.enter(-1));
  std::string image;
  must(compile_with_nvrtc(read_text(hopper_path), 90, GpuImage::Cubin, image));
  Runner runner(image);
  check_hand_kernels(runner);
  check_matmul(runner, 40000, 8, 136);
}

TEST_CASE("nvcc compiles the primitives of sm_90a with no spill, and keeps products in flight") {
  const std::optional<std::string> nvcc = find_cuda_program("nvcc");
  if (!nvcc) return skip("there is no nvcc");
  const TempFolder folder;
  const ProcessResult result =
      run_process({*nvcc, "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a", "-cubin", "-Xptxas=-warn-spills",
                   "-Iruntime", hopper_path, "-o", folder / "k.cubin"});
  CHECK(result.status == 0);
  CHECK(result.out + result.err == "");
}

}  // namespace
}  // namespace tile::testing
