// Checks the generated matmul against cuBLAS, and races it against CUTLASS built for the same architecture.
//
// With --small it only checks a few small products against the host, which is quick enough for compute-sanitizer.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <string_view>

#include "cutlass_matmul.h"
#include "matmul.h"
#include "race.h"

namespace bench {
namespace {

std::vector<__half> random_matrix(int rows, int columns, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  std::vector<__half> values(size_t{1} * rows * columns);
  for (__half& value : values) value = __float2half(normal(random));
  return values;
}

class Problem {
 public:
  Problem(int m, int n, int k)
      : a_(random_matrix(m, k, 1)), b_(random_matrix(k, n, 2)), c_(size_t{1} * m * n), x_{a_.data(), b_.data(),
                                                                                          c_.data(), m,
                                                                                          n,         k} {
    std::printf("M = %d, N = %d, K = %d\n", m, n, k);
  }

  double flops() const { return 2.0 * x_.m * x_.n * x_.k; }
  bool suits_cutlass() const { return x_.n % 8 == 0 && x_.k % 8 == 0; }

  Contender tilec(cudaStream_t stream) const {
    return {
        "tilec", [x = x_, stream] {
          const tile::Status status = kernels::matmul({x.a, {x.m, x.k}}, {x.b, {x.k, x.n}}, {x.c, {x.m, x.n}}, stream);
          if (!status.ok()) throw std::runtime_error(status.message());
        }};
  }

  Contender cutlass(CutlassKernel kernel, cudaStream_t stream) const {
    return {kernel.name, [x = x_, kernel, stream] {
              if (!kernel.launch(x, stream)) throw std::runtime_error(std::string(kernel.name) + " did not launch");
            }};
  }

  Contender cublas(cublasHandle_t handle) const {
    return {"cuBLAS (native)", [this, handle] { multiply_with_cublas(handle, x_.c, CUDA_R_16F); }};
  }

  std::vector<float> reference_from_cublas(cublasHandle_t handle) const {
    const Buffer<float> product(size_t{1} * x_.m * x_.n);
    multiply_with_cublas(handle, product.data(), CUDA_R_32F);
    return product.read();
  }

  std::vector<float> reference_from_host() const {
    const std::vector<__half> a = a_.read();
    const std::vector<__half> b = b_.read();
    std::vector<float> product;
    for (int i = 0; i < x_.m; ++i) {
      for (int j = 0; j < x_.n; ++j) {
        double sum = 0;
        for (int k = 0; k < x_.k; ++k) sum += __half2float(a[i * x_.k + k]) * __half2float(b[k * x_.n + j]);
        product.push_back(static_cast<float>(sum));
      }
    }
    return product;
  }

  /// Each element may differ by a unit in f16's last place, and by what the order of an f32 sum can change. That is far
  /// less than one typical term, which is near 1.
  void verify(const Contender& contender, const std::vector<float>& reference) const {
    c_.fill_bytes(0xff);  // NaN, so that an element that is not stored is wrong.
    contender.launch();
    const std::vector<__half> c = c_.read();
    for (size_t i = 0; i < c.size(); ++i) {
      const float actual = __half2float(c[i]);
      if (std::abs(actual - reference[i]) <= 0x1p-10 * std::abs(reference[i]) + 0x1p-17 * x_.k) continue;
      throw std::runtime_error(contender.name + " is wrong at [" + std::to_string(i / x_.n) + ", " +
                               std::to_string(i % x_.n) + "]: " + std::to_string(actual) + ", not " +
                               std::to_string(reference[i]));
    }
  }

 private:
  /// cuBLAS is column-major, so it is asked for the transpose, b' a'.
  void multiply_with_cublas(cublasHandle_t handle, void* c, cudaDataType c_type) const {
    const float one = 1;
    const float zero = 0;
    check(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, x_.n, x_.m, x_.k, &one, x_.b, CUDA_R_16F, x_.n, x_.a,
                       CUDA_R_16F, x_.k, &zero, c, c_type, x_.n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  }

  Buffer<__half> a_;
  Buffer<__half> b_;
  Buffer<__half> c_;
  Operands x_;
};

void check_small(const Problem& problem) {
  problem.verify(problem.tilec(nullptr), problem.reference_from_host());
  std::printf("  tilec matches the host\n");
}

void check_and_race(const Problem& problem, const Queue& queue) {
  std::vector<Contender> contenders = {problem.tilec(queue.stream), problem.cublas(queue.cublas)};
  if (problem.suits_cutlass()) {
    for (const CutlassKernel kernel : cutlass_kernels()) contenders.push_back(problem.cutlass(kernel, queue.stream));
  }
  const std::vector<float> reference = problem.reference_from_cublas(queue.cublas);
  for (const Contender& contender : contenders) problem.verify(contender, reference);
  std::printf("  all match cuBLAS's f32 result\n");

  const std::vector<double> times = race(contenders, queue);
  for (size_t i = 0; i < times.size(); ++i) {
    std::printf("  %-16s %9.1f us %7.1f TFLOP/s\n", contenders[i].name.c_str(), times[i],
                problem.flops() / times[i] / 1e6);
  }
  if (problem.suits_cutlass()) {
    std::printf("  tilec runs at %.3fx the best CUTLASS\n",
                *std::min_element(times.begin() + 2, times.end()) / times[0]);
  }
}

void run(bool small) {
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("compute_%d PTX on %s (sm_%d%d)\n", BENCH_SM, gpu.name, gpu.major, gpu.minor);
  if (small) {
    check_small({256, 256, 256});
    check_small({200, 136, 72});
    check_small({255, 257, 253});
    check_small({1, 1, 1});
  } else {
    const Queue queue;
    // Or cuBLAS may round partial sums to f16, which the others do not.
    check(cublasSetMathMode(queue.cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    check_and_race({4096, 4096, 4096}, queue);
    check_and_race({4095, 4097, 4093}, queue);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const bool small = argc == 2 && std::string_view(argv[1]) == "--small";
  if (argc > 1 && !small) {
    std::fprintf(stderr, "usage: %s [--small]\n", argv[0]);
    return 2;
  }
  try {
    bench::run(small);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
  return 0;
}
