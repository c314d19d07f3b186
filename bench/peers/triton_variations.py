"""Tuned Triton versions of the products and the attention that differ from the plain ones."""

from typing import Any

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from triton_kernels import _grouped_tile, _set_attention_boxes, _tanh, autotune, matmul_configs, sm_count

# BM, BN, the bytes of BK, warps and stages.
BLOCKS = [
    (128, 256, 128, 8, 3),
    (128, 256, 128, 8, 4),
    (256, 128, 128, 8, 3),
    (128, 128, 128, 4, 4),
    (128, 128, 128, 8, 4),
]


@autotune(matmul_configs(BLOCKS), key=["M", "N", "K", "RUN"])
@triton.jit
def _product(
    a, rows, b, c, scale, M, N, K, k_stride, n_stride,
    SIZE: tl.constexpr, RUN: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    STEP: tl.constexpr = BK // SIZE
    batch = tl.program_id(1)
    tm, tn = _grouped_tile(tl.program_id(0), M // BM, N // BN)
    m = batch * M + tm * BM + tl.arange(0, BM)
    n = tn * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, STEP)
    picked = m
    if rows is not None:
        picked = tl.load(rows + m)
    pa = a + picked[:, None] * K + k[None, :]
    pb = b + batch * N * K + k[:, None] * k_stride + n * n_stride
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, STEP):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc, max_num_imprecise_acc=RUN)
        pa += STEP
        pb += STEP * k_stride
    if scale is not None:
        acc *= scale
    tl.store(c + m[:, None] * N + n, acc)


def product(
    a: torch.Tensor, b: torch.Tensor, c: torch.Tensor,
    rows: torch.Tensor | None = None, scale: float | None = None, run: int | None = None,
) -> torch.Tensor:  # fmt: skip
    """c = scale * a[rows] b, in batches if they have three axes. It has no masks, so extents are multiples of 256.

    With `run`, sums of 8-bit floats leave the tensor cores after that many terms, which keeps more of their bits.
    """
    (M, N), K = c.shape[-2:], a.shape[-1]
    _product[lambda t: (M // t["BM"] * (N // t["BN"]), c.numel() // (M * N))](
        a, rows, b, c, scale, M, N, K, *b.stride()[-2:], a.element_size(), run
    )
    return c


def _set_product_boxes(t: dict[str, Any]) -> None:
    t["a"].block_shape = [t["BM"], t["BK"] // t["SIZE"]]
    t["b"].block_shape = [t["BN"], t["BK"] // t["SIZE"]]
    t["c"].block_shape = [t["BM"], t["BN"]]


@autotune(matmul_configs([BLOCKS[0], *BLOCKS[2:]], _set_product_boxes), key=["B", "M", "N", "K", "RUN"])
@triton.jit
def _product_tma(
    a, b, c, scale, B, M, N, K,
    SMS: tl.constexpr, SIZE: tl.constexpr, RUN: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    STEP: tl.constexpr = BK // SIZE
    tiles = M // BM * (N // BN)
    for t in tl.range(tl.program_id(0), B * tiles, SMS, flatten=True):
        tm, tn = _grouped_tile(t % tiles, M // BM, N // BN)
        row = t // tiles * M + tm * BM
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(K // STEP):
            right = b.load([t // tiles * N + tn * BN, step * STEP]).T
            acc = tl.dot(a.load([row, step * STEP]), right, acc, max_num_imprecise_acc=RUN)
        if scale is not None:
            acc *= scale
        c.store([row, tn * BN], acc.to(tl.float16))


def product_tma(
    a: torch.Tensor, b: torch.Tensor, c: torch.Tensor, scale: float | None = None, run: int | None = None
) -> torch.Tensor:
    """As `product`, but persistent, and `b` is given as its transpose."""
    (M, N), K = c.shape[-2:], a.shape[-1]
    flat = [TensorDescriptor.from_tensor(t.view(-1, t.shape[-1]), [1, 1]) for t in (a, b, c)]
    _product_tma[(sm_count(),)](*flat, scale, c.numel() // (M * N), M, N, K, sm_count(), a.element_size(), run)
    return c


@triton.jit
def _attend_capped(
    acc, top, mass, query, k, v, head_row, rows, lo, hi, inner, outer, window, BN: tl.constexpr, EDGE: tl.constexpr
):
    for start in range(lo, hi, BN):
        s = _tanh(tl.dot(query, k.load([head_row + start, 0]).T) * inner)
        if EDGE:
            back = rows[:, None] - (start + tl.arange(0, BN))[None, :]
            s = tl.where((back >= 0) & (back < window), s, float("-inf"))
        new_top = tl.maximum(top, tl.max(s, 1) * outer)
        p = tl.exp2(s * outer - new_top[:, None])
        fade = tl.exp2(top - new_top)
        mass = mass * fade + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.float16), v.load([head_row + start, 0]), acc * fade[:, None])
        top = new_top
    return acc, top, mass


@autotune(
    [
        triton.Config({"BM": m, "BN": n}, num_warps=w, num_stages=s, pre_hook=_set_attention_boxes)
        for m, n, w, s in [(128, 128, 8, 2), (128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 2), (64, 64, 4, 3)]
    ],
    key=["S", "D", "window"],
)
@triton.jit
def _attention_window(q, k, v, out, S, inner, outer, window, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM
    head_row = tl.program_id(1) * S
    rows = first + tl.arange(0, BM)
    query = q.load([head_row + first, 0])
    acc = tl.zeros((BM, D), tl.float32)
    top = tl.zeros((BM,), tl.float32) - outer
    mass = tl.zeros((BM,), tl.float32)
    lo = tl.maximum(first - window, 0)
    whole = tl.maximum(first - window + BM, 0)
    acc, top, mass = _attend_capped(
        acc, top, mass, query, k, v, head_row, rows, lo, whole, inner, outer, window, BN, True
    )
    acc, top, mass = _attend_capped(
        acc, top, mass, query, k, v, head_row, rows, whole, first, inner, outer, window, BN, False
    )
    acc, top, mass = _attend_capped(
        acc, top, mass, query, k, v, head_row, rows, first, first + BM, inner, outer, window, BN, True
    )
    out.store([head_row + first, 0], (acc / mass[:, None]).to(tl.float16))


def attention_window(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, out: torch.Tensor, cap: float, window: int
) -> torch.Tensor:
    """The length and the window are multiples of 128. Only the tiles at the window's two edges are masked."""
    B, H, S, D = q.shape
    flat = [TensorDescriptor.from_tensor(t.view(-1, D), [1, 1]) for t in (q, k, v, out)]
    _attention_window[lambda t: (S // t["BM"], B * H)](*flat, S, D**-0.5 / cap, cap * 1.44269504, window, D)
    return out
