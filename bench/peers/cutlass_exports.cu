// Gives the CUTLASS opponents of ../matmul a C interface, for Python to call.
#include "cutlass_matmul.h"

extern "C" {

int cutlass_count() { return static_cast<int>(bench::cutlass_kernels().size()); }

const char* cutlass_name(int number) { return bench::cutlass_kernels()[number].name; }

int cutlass_launch(int number, const __half* a, const __half* b, __half* c, int m, int n, int k, cudaStream_t stream) {
  return bench::cutlass_kernels()[number].launch({a, b, c, m, n, k}, stream);
}
}
