// Prints, as JSON, the host's microseconds for a launch of samples/add.tile, and for a bare launch of the same work.
// tilec remembers a launch that repeats, so it is timed both with the same arguments and with new ones each time.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "add.h"

namespace {

constexpr int count = 1024;
constexpr int rounds = 41;
constexpr int launches = 200;  // Few enough that the queue never fills.

__global__ void bare_add(const float* x, const float* y, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = x[i] + y[i];
}

template <class Launch>
double microseconds_each(const Launch& launch) {
  cudaDeviceSynchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < launches; ++i) launch();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches;
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

int main() {
  float* x = nullptr;
  cudaMalloc(&x, (3 * count + 4 * rounds * launches) * sizeof *x);
  float* y = x + count;
  float* out = y + count;
  tile::Status status;
  std::vector<double> bare;
  std::vector<double> tile;
  std::vector<double> fresh;
  float* moving = out;
  for (int round = 0; round < rounds && status.ok(); ++round) {
    bare.push_back(microseconds_each([&] { bare_add<<<count / 256, 256>>>(x, y, out, count); }));
    tile.push_back(microseconds_each([&] { status = kernels::add({x, {count}}, {y, {count}}, {out, {count}}); }));
    if (!status.ok()) break;
    fresh.push_back(microseconds_each([&] {
      status = kernels::add({x, {count}}, {y, {count}}, {moving += 4, {count}});
    }));
  }
  const cudaError_t error = cudaDeviceSynchronize();
  if (!status.ok() || error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", status.ok() ? cudaGetErrorString(error) : status.message().c_str());
    return 1;
  }
  std::printf("{\"C++, bare <<<>>>\": %.3f, \"C++, tilec\": %.3f, \"C++, tilec with new addresses\": %.3f}\n",
              median(bare), median(tile), median(fresh));
}
