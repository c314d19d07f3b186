#include <cutlass/gemm/device/gemm.h>

#include <type_traits>

#include "cutlass_matmul.h"

namespace bench {
namespace {

using cutlass::gemm::GemmShape;
using Half = cutlass::half_t;
using Rows = cutlass::layout::RowMajor;

constexpr bool turing = BENCH_SM < 80;

template <int TileM, int TileN>
using Gemm =
    cutlass::gemm::device::Gemm<Half, Rows, Half, Rows, Half, Rows, float, cutlass::arch::OpClassTensorOp,
                                std::conditional_t<turing, cutlass::arch::Sm75, cutlass::arch::Sm80>,
                                GemmShape<TileM, TileN, 32>, GemmShape<64, 64, 32>, GemmShape<16, 8, turing ? 8 : 16>,
                                cutlass::epilogue::thread::LinearCombination<Half, 8, float, float>,
                                cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<8>, turing ? 2 : 4>;

template <int TileM, int TileN>
bool launch(const Operands& x, cudaStream_t stream) {
  const auto* a = reinterpret_cast<const Half*>(x.a);
  const auto* b = reinterpret_cast<const Half*>(x.b);
  auto* c = reinterpret_cast<Half*>(x.c);
  Gemm<TileM, TileN> gemm;
  return gemm({{x.m, x.n, x.k}, {a, x.k}, {b, x.n}, {c, x.n}, {c, x.n}, {1, 0}}, nullptr, stream) ==
         cutlass::Status::kSuccess;
}

}  // namespace

std::vector<CutlassKernel> cutlass_kernels() {
  return {{"CUTLASS 128x128", launch<128, 128>},
          {"CUTLASS 128x256", launch<128, 256>},
          {"CUTLASS 256x128", launch<256, 128>}};
}

}  // namespace bench
