"""The cases: each one's data, its sample, and its opponents. Tensors go to PyTorch's default device."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

import triton_kernels as tk
import triton_variations as tv
from contest import Call, Case, Sample, compiled
from cutlass_kernels import cutlass_opponents
from fusion_suite import FUSION_SUITE
from library_suite import LIBRARY_SUITE

EPS = 1e-5
WEIGHTS_PER_SCALE = 128


def rand(*shape, dtype=torch.float16):
    return torch.randn(*shape, dtype=dtype)


def memory_case(file, formula, inputs, triton_call, out, scalars=()):
    return Case(
        "GB/s",
        sum(tensor.nbytes for tensor in (*inputs, out)),
        lambda: formula(*(tensor.float() if tensor.is_floating_point() else tensor for tensor in inputs)),
        Sample(file, out, lambda own: (*inputs, own, *scalars)),
        {
            "PyTorch": partial(formula, *inputs),
            "torch.compile": lambda: compiled(formula)(*inputs),
            "Triton": partial(triton_call, *inputs, out),
        },
        slow_to_build={"torch.compile"},
    )


def add(n):
    x, y = rand(n, dtype=torch.float32), rand(n, dtype=torch.float32)
    return memory_case("add", lambda x, y: x + y, (x, y), tk.add, torch.empty_like(x))


def swiglu(n):
    return memory_case("swiglu", lambda gate, up: F.silu(gate) * up, (rand(n), rand(n)), tk.swiglu, rand(n))


def total(n):
    return memory_case("sum", lambda x: x.sum().reshape(1), (torch.rand(n),), tk.total, torch.empty(1))


def softmax(rows, cols):
    return memory_case("softmax", lambda x: x.softmax(1), (rand(rows, cols),), tk.softmax, rand(rows, cols))


def layernorm(rows, cols):
    def formula(x, weight, bias):
        return F.layer_norm(x, (cols,), weight, bias, EPS)

    inputs = (rand(rows, cols), rand(cols), rand(cols))
    return memory_case("layer_norm", formula, inputs, tk.layernorm, rand(rows, cols), (EPS,))


def rmsnorm(rows, cols):
    def formula(x, weight):
        return F.rms_norm(x, (cols,), weight, EPS)

    return memory_case("rms_norm", formula, (rand(rows, cols), rand(cols)), tk.rmsnorm, rand(rows, cols), (EPS,))


def cross_entropy(rows, cols):
    def formula(logits, labels):
        return F.cross_entropy(logits, labels, reduction="none")

    inputs = (rand(rows, cols), torch.randint(cols, (rows,)))
    return memory_case("cross_entropy", formula, inputs, tk.cross_entropy, torch.empty(rows))


def transpose(rows, cols):
    return memory_case("transpose", lambda x: x.t().contiguous(), (rand(rows, cols),), tk.transpose, rand(cols, rows))


def gemv(n, k):
    return memory_case("gemv", lambda w, x: w @ x, (rand(n, k), rand(k)), tk.gemv, rand(n))


def matmul(m, n, k, pointers=False):
    a, b, c = rand(m, k), rand(k, n) / k**0.5, rand(m, n)
    opponents: dict[str, Call] = {"cuBLAS": partial(torch.mm, a, b), "Triton": partial(tk.matmul, a, b, c)}
    if n % 8 == 0 and k % 8 == 0:
        opponents["Triton TMA"] = partial(tk.matmul_tma, a, b, torch.empty_like(c))
        opponents |= cutlass_opponents(a, b)
    sizes = (m, n, k) if pointers else ()
    sample = Sample("matmul_raw" if pointers else "matmul", c, lambda own: (a, b, own, *sizes))
    return Case("TFLOP/s", 2 * m * n * k, lambda: a.float() @ b.float(), sample, opponents, {"Triton", "Triton TMA"})


def matmul_gelu(m: int, n: int, k: int) -> Case:
    a, b, bias, c = rand(m, k), rand(k, n) / k**0.5, rand(n), rand(m, n)
    opponents: dict[str, Call] = {
        "cuBLASLt": partial(torch._addmm_activation, bias, a, b, use_gelu=True),
        "Triton": partial(tk.matmul, a, b, c, bias),
        "Triton TMA": partial(tk.matmul_tma, a, b, torch.empty_like(c), bias),
    }
    sample = Sample("matmul_gelu", c, lambda own: (a, b, bias, own))
    return Case(
        "TFLOP/s",
        2 * m * n * k,
        lambda: F.gelu(a.float() @ b.float() + bias, approximate="tanh"),
        sample,
        opponents,
        {"Triton", "Triton TMA"},
    )


def matmul_batched(batch: int, m: int, n: int, k: int) -> Case:
    a, b, c = rand(batch, m, k), rand(batch, n, k) / k**0.5, rand(batch, m, n)
    opponents: dict[str, Call] = {
        "cuBLAS": partial(torch.bmm, a, b.mT),
        "Triton": partial(tv.product, a, b.mT, c),
        "Triton TMA": partial(tv.product_tma, a, b, torch.empty_like(c)),
    }
    sample = Sample("matmul_batched", c, lambda own: (a, b, own))
    return Case("TFLOP/s", 2 * batch * m * n * k, lambda: a.float() @ b.float().mT, sample, opponents)


def matmul_gather(m: int, n: int, k: int) -> Case:
    a, b, c = rand(2 * m, k), rand(k, n) / k**0.5, rand(m, n)
    rows = torch.randperm(2 * m, dtype=torch.int32)[:m]
    opponents: dict[str, Call] = {
        "PyTorch": lambda: a.index_select(0, rows) @ b,
        "Triton": partial(tv.product, a, b, c, rows),
    }
    sample = Sample("matmul_gather", c, lambda own: (a, rows, b, own))
    return Case("TFLOP/s", 2 * m * n * k, lambda: a[rows].float() @ b.float(), sample, opponents)


def matmul_fp8(m: int, n: int, k: int) -> Case:
    """The rough opponents leave the whole sum in the tensor cores, which keep fewer bits than f32 has."""
    a, b = (rand(rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
    c, scale = rand(m, n), k**-0.5
    scaled_mm = partial(torch._scaled_mm, a, b.t(), torch.tensor(scale), torch.tensor(1.0), out_dtype=c.dtype)
    opponents: dict[str, Call] = {
        "cuBLASLt": scaled_mm,
        "cuBLASLt rough": partial(scaled_mm, use_fast_accum=True),
        "Triton TMA": partial(tv.product_tma, a, b, torch.empty_like(c), scale, run=128),
        "Triton TMA rough": partial(tv.product_tma, a, b, torch.empty_like(c), scale),
        "Triton rough": partial(tv.product, a, b.t(), c, scale=scale),
    }
    sample = Sample("matmul_fp8", c, lambda own: (a, b, own, scale))
    return Case("TFLOP/s", 2 * m * n * k, lambda: scale * (a.float() @ b.float().t()), sample, opponents)


def matmul_i8(m, n, k):
    a, b = (torch.randint(-128, 128, (rows, k), dtype=torch.int8) for rows in (m, n))
    sample = Sample("matmul_i8", torch.empty(m, n, dtype=torch.int32), lambda own: (a, b, own))
    opponents = {"cuBLAS": partial(torch._int_mm, a, b.t())}
    return Case("TFLOP/s", 2 * m * n * k, lambda: (a.double() @ b.double().t()).int(), sample, opponents)


def matmul_w4(m, n, k):
    """The opponent multiplies by the same weights, held as f16."""
    a, scales = rand(m, k), (torch.rand(n, k // WEIGHTS_PER_SCALE) / k**0.5).half()
    levels = torch.randint(16, (n, k), dtype=torch.uint8)
    packed = levels[:, 0::2] | levels[:, 1::2] << 4
    weights = (levels.half() - 8) * scales.repeat_interleave(WEIGHTS_PER_SCALE, dim=1)
    sample = Sample("matmul_w4", rand(m, n), lambda own: (a, packed, scales, own))
    opponents = {"cuBLAS f16": partial(torch.mm, a, weights.t())}
    return Case("TFLOP/s", 2 * m * n * k, lambda: a.float() @ weights.float().t(), sample, opponents)


def attention(batch, heads, length, dim, causal):
    q, k, v, out = (rand(batch, heads, length, dim) for _ in range(4))

    def attend(backends, *qkv):
        with sdpa_kernel(backends):
            return F.scaled_dot_product_attention(*qkv, is_causal=causal)

    opponents = {
        "cuDNN": partial(attend, SDPBackend.CUDNN_ATTENTION, q, k, v),
        "PyTorch flash": partial(attend, SDPBackend.FLASH_ATTENTION, q, k, v),
    }
    if length % 128 == 0:
        opponents["Triton"] = partial(tk.attention, q, k, v, out, causal)
    return Case(
        "TFLOP/s",
        4 * batch * heads * length * length * dim / (2 if causal else 1),
        lambda: attend([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH], q.float(), k.float(), v.float()),
        Sample("attention", out, lambda own: (q, k, v, own, dim**-0.5, causal)),
        opponents,
        slow_to_build={"Triton"},
    )


def attention_window(batch: int, heads: int, length: int, window: int, cap: float = 30.0) -> Case:
    dim = 128
    q, k, v, out = (rand(batch, heads, length, dim) for _ in range(4))
    back = torch.arange(length)[:, None] - torch.arange(length)
    seen = (back >= 0) & (back < window)

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        scores = cap * torch.tanh(q.float() @ k.float().mT * (dim**-0.5 / cap))
        return scores.masked_fill_(~seen, -torch.inf).softmax(-1) @ v.float()

    return Case(
        "TFLOP/s",
        4 * batch * heads * int(seen.sum()) * dim,
        lambda: torch.stack([attend(*each) for each in zip(q, k, v, strict=True)]),
        Sample("attention_window", out, lambda own: (q, k, v, own, dim**-0.5, cap, window)),
        {"Triton": partial(tv.attention_window, q, k, v, out, cap, window)},
    )


SUITE: dict[str, Callable[[], Case]] = {
    "add-f32-64M": partial(add, 1 << 26),
    "swiglu-64M": partial(swiglu, 1 << 26),
    "swiglu-64M-odd": partial(swiglu, (1 << 26) - 3),
    "sum-f32-64M": partial(total, 1 << 26),
    "softmax-16384x4096": partial(softmax, 16384, 4096),
    "softmax-65536x781": partial(softmax, 65536, 781),
    "layernorm-16384x4096": partial(layernorm, 16384, 4096),
    "rmsnorm-16384x5120": partial(rmsnorm, 16384, 5120),
    "xent-4096x50257": partial(cross_entropy, 4096, 50257),
    "transpose-8192x8192": partial(transpose, 8192, 8192),
    "gemv-14336x4096": partial(gemv, 14336, 4096),
    "matmul-1024": partial(matmul, 1024, 1024, 1024),
    "matmul-4096": partial(matmul, 4096, 4096, 4096),
    "matmul-8192": partial(matmul, 8192, 8192, 8192),
    "matmul-odd-4095x4097x4093": partial(matmul, 4095, 4097, 4093),
    "matmul-skinny-16x14336x4096": partial(matmul, 16, 14336, 4096),
    "matmul-deep-256x256x65536": partial(matmul, 256, 256, 65536),
    "matmul-gelu-8192x4096x1024": partial(matmul_gelu, 8192, 4096, 1024),
    "matmul-pointers-4096": partial(matmul, 4096, 4096, 4096, pointers=True),
    "matmul-i8-4096": partial(matmul_i8, 4096, 4096, 4096),
    "matmul-w4-16x14336x4096": partial(matmul_w4, 16, 14336, 4096),
    "attention-4x16x4096x128": partial(attention, 4, 16, 4096, 128, False),
    "attention-causal-4x16x4096x128": partial(attention, 4, 16, 4096, 128, True),
    "attention-causal-4x32x4096x64": partial(attention, 4, 32, 4096, 64, True),
    # Kernels that no schedule was written for, each held to Triton.
    "other-batched-32x2048x2048x512": partial(matmul_batched, 32, 2048, 2048, 512),
    "other-gather-8192x4096x2048": partial(matmul_gather, 8192, 4096, 2048),
    "other-fp8-4096": partial(matmul_fp8, 4096, 4096, 4096),
    "other-window-4x16x4096x128": partial(attention_window, 4, 16, 4096, 1024),
    # Shapes that have no target, and that the compiler's defaults are not to be fitted to.
    "extra-add-f32-3000001": partial(add, 3000001),
    "extra-add-f32-1048576": partial(add, 1048576),
    "extra-add-f32-100000007": partial(add, 100000007),
    "extra-swiglu-11008000": partial(swiglu, 11008000),
    "extra-swiglu-5000011": partial(swiglu, 5000011),
    "extra-swiglu-134217728": partial(swiglu, 134217728),
    "extra-sum-f32-10000019": partial(total, 10000019),
    "extra-sum-f32-4194304": partial(total, 4194304),
    "extra-sum-f32-150000001": partial(total, 150000001),
    "extra-softmax-4000x12345": partial(softmax, 4000, 12345),
    "extra-softmax-262144x128": partial(softmax, 262144, 128),
    "extra-softmax-20000x2047": partial(softmax, 20000, 2047),
    "extra-layernorm-50000x768": partial(layernorm, 50000, 768),
    "extra-layernorm-8192x8192": partial(layernorm, 8192, 8192),
    "extra-layernorm-30000x1001": partial(layernorm, 30000, 1001),
    "extra-rmsnorm-8192x8192": partial(rmsnorm, 8192, 8192),
    "extra-rmsnorm-40000x2560": partial(rmsnorm, 40000, 2560),
    "extra-rmsnorm-20000x3001": partial(rmsnorm, 20000, 3001),
    "extra-xent-8192x32000": partial(cross_entropy, 8192, 32000),
    "extra-xent-1024x128256": partial(cross_entropy, 1024, 128256),
    "extra-xent-3000x30522": partial(cross_entropy, 3000, 30522),
    "extra-transpose-5001x7003": partial(transpose, 5001, 7003),
    "extra-transpose-1024x65536": partial(transpose, 1024, 65536),
    "extra-transpose-3000x12000": partial(transpose, 3000, 12000),
    "extra-gemv-4096x11008": partial(gemv, 4096, 11008),
    "extra-gemv-32000x4096": partial(gemv, 32000, 4096),
    "extra-gemv-5001x3001": partial(gemv, 5001, 3001),
    "extra-matmul-3000x5000x2000": partial(matmul, 3000, 5000, 2000),
    "extra-matmul-16384x768x3072": partial(matmul, 16384, 768, 3072),
    "extra-matmul-128x4096x4096": partial(matmul, 128, 4096, 4096),
    "extra-matmul-i8-2048x8192x2048": partial(matmul_i8, 2048, 8192, 2048),
    "extra-matmul-i8-512x4096x11008": partial(matmul_i8, 512, 4096, 11008),
    "extra-matmul-i8-3000x5008x2000": partial(matmul_i8, 3000, 5008, 2000),
    "extra-matmul-w4-1x4096x4096": partial(matmul_w4, 1, 4096, 4096),
    "extra-matmul-w4-8x11008x4096": partial(matmul_w4, 8, 11008, 4096),
    "extra-matmul-w4-16x4096x14336": partial(matmul_w4, 16, 4096, 14336),
    "extra-attention-causal-8x12x1000x64": partial(attention, 8, 12, 1000, 64, True),
    "extra-attention-32x12x512x64": partial(attention, 32, 12, 512, 64, False),
    "extra-attention-causal-1x32x8191x128": partial(attention, 1, 32, 8191, 128, True),
    **FUSION_SUITE,
    **LIBRARY_SUITE,
}
