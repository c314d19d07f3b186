"""The cases: each one's data, its sample, and its opponents. Tensors go to PyTorch's default device."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

import triton_kernels as tk
from contest import Call, Case, Sample, compiled
from cutlass_kernels import cutlass_opponents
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
    "matmul-pointers-4096": partial(matmul, 4096, 4096, 4096, pointers=True),
    "matmul-i8-4096": partial(matmul_i8, 4096, 4096, 4096),
    "matmul-w4-16x14336x4096": partial(matmul_w4, 16, 14336, 4096),
    "attention-4x16x4096x128": partial(attention, 4, 16, 4096, 128, False),
    "attention-causal-4x16x4096x128": partial(attention, 4, 16, 4096, 128, True),
    "attention-causal-4x32x4096x64": partial(attention, 4, 32, 4096, 64, True),
    # Shapes that have no target, and that the compiler's defaults are not to be fitted to.
    "extra-add-f32-3000001": partial(add, 3000001),
    "extra-softmax-4000x12345": partial(softmax, 4000, 12345),
    "extra-softmax-262144x128": partial(softmax, 262144, 128),
    "extra-layernorm-50000x768": partial(layernorm, 50000, 768),
    "extra-transpose-5001x7003": partial(transpose, 5001, 7003),
    "extra-gemv-4096x11008": partial(gemv, 4096, 11008),
    "extra-matmul-3000x5000x2000": partial(matmul, 3000, 5000, 2000),
    "extra-matmul-16384x768x3072": partial(matmul, 16384, 768, 3072),
    "extra-matmul-128x4096x4096": partial(matmul, 128, 4096, 4096),
    "extra-attention-causal-8x12x1000x64": partial(attention, 8, 12, 1000, 64, True),
    **LIBRARY_SUITE,
}
