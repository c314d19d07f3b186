// The opponent: CUTLASS's f16 matmul for the architecture BENCH_SM, which sums in f32.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <vector>

namespace bench {

/// c[m, n] = a[m, k] b[k, n], all dense and row-major.
struct Operands {
  const __half* a;
  const __half* b;
  __half* c;
  int m;
  int n;
  int k;
};

struct CutlassKernel {
  const char* name;
  /// Needs n and k to be multiples of 8. Says whether it was launched.
  bool (*launch)(const Operands& operands, cudaStream_t stream);
};

/// One for each tile shape that can be the fastest on a large product.
std::vector<CutlassKernel> cutlass_kernels();

}  // namespace bench
