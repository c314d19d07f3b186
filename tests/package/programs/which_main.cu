// Prints the GPU's architecture, and that of the code which ran on it.
#include <algorithm>
#include <cstdio>

#include "which.h"

int main() {
  constexpr int size = 128;
  cudaDeviceProp gpu;
  tile::f16* ones = nullptr;
  float* c = nullptr;
  if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess) return std::puts("no GPU"), 0;
  cudaMallocManaged(&ones, size * size * sizeof *ones);
  cudaMallocManaged(&c, size * size * sizeof *c);
  std::fill_n(ones, size * size, tile::f16(1.0F));
  const tile::Status status = kernels::which({ones, {size, size}}, {ones, {size, size}}, {c, {size, size}});
  if (!status.ok()) return std::puts(status.message().c_str()), 0;
  if (cudaDeviceSynchronize() != cudaSuccess || std::count(c, c + size * size, c[0]) != size * size) return 1;
  std::printf("%g on %d\n", c[0] - size, 10 * gpu.major + gpu.minor);
}
