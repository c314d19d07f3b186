// Runs the kernel of linear.tile, and checks it against a plain loop.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "linear.h"
#include "tile/launch/compare.h"

#ifndef APP_EMULATE
#include <cuda_runtime_api.h>
#endif

namespace {

/// Memory that both the host and the kernel can use, filled with numbers from -1 to 1.
template <class T>
std::shared_ptr<T[]> make_buffer(int count) {
#ifdef APP_EMULATE
  std::shared_ptr<T[]> buffer(new T[count]);
#else
  void* memory = nullptr;
  if (const cudaError_t error = cudaMallocManaged(&memory, count * sizeof(T)); error != cudaSuccess) {
    std::printf("CUDA: %s. With no GPU, configure with -DAPP_EMULATE=ON.\n", cudaGetErrorString(error));
    std::exit(1);
  }
  std::shared_ptr<T[]> buffer(static_cast<T*>(memory), cudaFree);
#endif
  for (int i = 0; i < count; ++i) buffer[i] = std::sin(static_cast<float>(i));
  return buffer;
}

tile::Status run_and_check(int M, int N, int K) {
  const auto x = make_buffer<tile::f16>(M * K);
  const auto w = make_buffer<tile::f16>(K * N);
  const auto bias = make_buffer<float>(N);
  const auto y = make_buffer<tile::f16>(M * N);

  tile::Status status = kernels::linear({x.get(), {M, K}}, {w.get(), {K, N}}, {bias.get(), {N}}, {y.get(), {M, N}});
  if (!status.ok()) return status;
#ifndef APP_EMULATE
  cudaDeviceSynchronize();
#endif

  std::vector<double> expected(static_cast<size_t>(M) * N);
  for (int m = 0; m < M; ++m) {
    for (int n = 0; n < N; ++n) {
      double sum = bias[n];
      for (int k = 0; k < K; ++k) sum += x[m * K + k] * w[k * N + n];
      expected[m * N + n] = sum >= 0 ? sum : sum * 0.125;
    }
  }
  const tile::View<tile::f16, 2> result(y.get(), {M, N});
  const tile::View<double, 2> reference(expected.data(), {M, N});
  return tile::compare(result, reference, tile::Tolerance::of(tile::DType::F16, /*terms=*/K));
}

}  // namespace

int main() {
  const tile::Status status = run_and_check(100, 72, 40);
  std::puts(status.ok() ? "linear matches the plain loop" : status.message().c_str());
  return status.ok() ? 0 : 1;
}
