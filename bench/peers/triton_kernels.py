"""Tuned Triton versions of the benchmark workloads: the opponent of the samples."""

import functools

import torch
import triton
import triton.language as tl
import triton.testing
from triton.tools.tensor_descriptor import TensorDescriptor


def _time_config(call, quantiles):
    """Shorter than Triton's default, which would take most of a race's time."""
    return triton.testing.do_bench(call, warmup=2, rep=10, quantiles=quantiles)


autotune = functools.partial(triton.autotune, do_bench=_time_config)


def sweep(warps, **axes):
    """Every combination of the named block sizes and the warp counts."""
    points: list[dict[str, int]] = [{}]
    for name, values in axes.items():
        points = [{**p, name: v} for p in points for v in values]
    return [triton.Config(p, num_warps=w) for p in points for w in warps]


def sm_count():
    return torch.cuda.get_device_properties(0).multi_processor_count


@autotune(sweep([4, 8], B=[1024, 2048, 4096]), key=["n"])
@triton.jit
def _add(x, y, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    ok = i < n
    tl.store(out + i, tl.load(x + i, ok) + tl.load(y + i, ok), ok)


def add(x, y, out):
    _add[lambda c: (triton.cdiv(x.numel(), c["B"]),)](x, y, out, x.numel())
    return out


@autotune(sweep([4, 8], B=[1024, 2048, 4096]), key=["n"])
@triton.jit
def _swiglu(gate, up, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    ok = i < n
    g = tl.load(gate + i, ok).to(tl.float32)
    tl.store(out + i, g * tl.sigmoid(g) * tl.load(up + i, ok), ok)


def swiglu(gate, up, out):
    _swiglu[lambda c: (triton.cdiv(gate.numel(), c["B"]),)](gate, up, out, gate.numel())
    return out


@autotune(sweep([4, 8], B=[4096, 8192, 16384]), key=["n"], reset_to_zero=["out"])
@triton.jit
def _total(x, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.atomic_add(out, tl.sum(tl.load(x + i, i < n, 0.0)), sem="relaxed")


def total(x, out):
    out.zero_()
    _total[lambda c: (triton.cdiv(x.numel(), c["B"]),)](x, out, x.numel())
    return out


@autotune(sweep([1, 2, 4, 8, 16]), key=["cols"])
@triton.jit
def _softmax(x, out, cols, B: tl.constexpr):
    c = tl.arange(0, B)
    at = tl.program_id(0) * cols + c
    v = tl.load(x + at, c < cols, float("-inf")).to(tl.float32)
    e = tl.exp(v - tl.max(v))
    tl.store(out + at, e / tl.sum(e), c < cols)


def softmax(x, out):
    _softmax[(x.shape[0],)](x, out, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return out


@autotune(sweep([2, 4, 8, 16]), key=["cols"])
@triton.jit
def _layernorm(x, w, b, out, cols, B: tl.constexpr):
    c = tl.arange(0, B)
    ok = c < cols
    at = tl.program_id(0) * cols + c
    v = tl.load(x + at, ok, 0.0).to(tl.float32)
    d = tl.where(ok, v - tl.sum(v) / cols, 0.0)
    scale = tl.rsqrt(tl.sum(d * d) / cols + 1e-5)
    tl.store(out + at, d * scale * tl.load(w + c, ok) + tl.load(b + c, ok), ok)


def layernorm(x, w, b, out):
    _layernorm[(x.shape[0],)](x, w, b, out, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return out


@autotune(sweep([2, 4, 8, 16]), key=["cols"])
@triton.jit
def _rmsnorm(x, w, out, cols, B: tl.constexpr):
    c = tl.arange(0, B)
    ok = c < cols
    at = tl.program_id(0) * cols + c
    v = tl.load(x + at, ok, 0.0).to(tl.float32)
    tl.store(out + at, v * tl.rsqrt(tl.sum(v * v) / cols + 1e-5) * tl.load(w + c, ok), ok)


def rmsnorm(x, w, out):
    _rmsnorm[(x.shape[0],)](x, w, out, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return out


@autotune(sweep([4, 16], B=[2048, 4096, 8192]), key=["cols"])
@triton.jit
def _cross_entropy(logits, labels, loss, cols, B: tl.constexpr):
    row = logits + tl.program_id(0).to(tl.int64) * cols
    top = float("-inf")
    mass = 0.0
    for start in range(0, cols, B):
        c = start + tl.arange(0, B)
        v = tl.load(row + c, c < cols, float("-inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(v))
        mass = mass * tl.exp(top - new_top) + tl.sum(tl.exp(v - new_top))
        top = new_top
    picked = tl.load(row + tl.load(labels + tl.program_id(0)))
    tl.store(loss + tl.program_id(0), top + tl.log(mass) - picked)


def cross_entropy(logits, labels, loss):
    _cross_entropy[(logits.shape[0],)](logits, labels, loss, logits.shape[1])
    return loss


@autotune(sweep([4, 8], B=[32, 64, 128]), key=["rows", "cols"])
@triton.jit
def _transpose(x, out, rows, cols, B: tl.constexpr):
    r = tl.program_id(1) * B + tl.arange(0, B)[:, None]
    c = tl.program_id(0) * B + tl.arange(0, B)[None, :]
    ok = (r < rows) & (c < cols)
    tl.store(out + c * rows + r, tl.load(x + r * cols + c, ok), ok)


def transpose(x, out):
    rows, cols = x.shape
    _transpose[lambda c: (triton.cdiv(cols, c["B"]), triton.cdiv(rows, c["B"]))](x, out, rows, cols)
    return out


@autotune(sweep([4, 8], BN=[2, 8], BK=[1024, 2048]), key=["N", "K"])
@triton.jit
def _gemv(w, x, out, N, K, BN: tl.constexpr, BK: tl.constexpr):
    n = tl.program_id(0) * BN + tl.arange(0, BN)
    acc = tl.zeros((BN, BK), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        block = tl.load(w + n[:, None] * K + k, (n[:, None] < N) & (k < K), 0.0)
        acc += block.to(tl.float32) * tl.load(x + k, k < K, 0.0).to(tl.float32)
    tl.store(out + n, tl.sum(acc, 1), n < N)


def gemv(w, x, out):
    _gemv[lambda c: (triton.cdiv(w.shape[0], c["BN"]),)](w, x, out, *w.shape)
    return out


@triton.jit
def _grouped_tile(t, tiles_m, tiles_n):
    """Walks the output in bands of eight tile rows, which keeps operands in L2."""
    band = t // (8 * tiles_n)
    height = tl.minimum(8, tiles_m - band * 8)
    inside = t % (8 * tiles_n)
    return band * 8 + inside % height, inside // height


@triton.jit
def _tanh(x):
    return tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], dtype=tl.float32, is_pure=True, pack=1)


@triton.jit
def _gelu(x):
    half = 0.5 * x
    return half * _tanh(x * (x * x * 0.0356774081 + 0.7978845608)) + half


def matmul_configs(rows, hook=None):
    return [
        triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=w, num_stages=s, pre_hook=hook) for m, n, k, w, s in rows
    ]


@autotune(
    matmul_configs(
        [
            (128, 256, 64, 8, 3),
            (128, 256, 64, 8, 4),
            (128, 128, 64, 4, 4),
            (128, 128, 64, 8, 4),
            (128, 128, 32, 8, 3),
            (64, 128, 64, 4, 5),
            (64, 64, 128, 4, 4),
            (16, 32, 256, 2, 5),
            (16, 64, 256, 4, 4),
        ]
    ),
    key=["M", "N", "K"],
)
@triton.jit
def _matmul(a, b, c, bias, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    tm, tn = _grouped_tile(tl.program_id(0), tl.cdiv(M, BM), tl.cdiv(N, BN))
    m = tm * BM + tl.arange(0, BM)[:, None]
    n = tn * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    pa = a + m * K + k[None, :]
    pb = b + k[:, None] * N + n
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        left = tl.load(pa, (m < M) & (k[None, :] < K - start), 0.0)
        right = tl.load(pb, (n < N) & (k[:, None] < K - start), 0.0)
        acc = tl.dot(left, right, acc)
        pa += BK
        pb += BK * N
    if bias is not None:
        acc = _gelu(acc + tl.load(bias + n, n < N))
    tl.store(c + m * N + n, acc, (m < M) & (n < N))


def matmul(a, b, c, bias=None):
    """With a bias, it gives gelu(a b + bias)."""
    (M, K), N = a.shape, b.shape[1]
    _matmul[lambda t: (triton.cdiv(M, t["BM"]) * triton.cdiv(N, t["BN"]),)](a, b, c, bias, M, N, K)
    return c


def _set_matmul_boxes(t):
    t["a"].block_shape = [t["BM"], t["BK"]]
    t["b"].block_shape = [t["BK"], t["BN"]]
    t["c"].block_shape = [t["BM"], t["BN"]]


@autotune(
    matmul_configs(
        [(128, 256, 64, 8, 3), (256, 128, 64, 8, 3), (128, 128, 64, 4, 5), (128, 128, 64, 8, 5), (64, 128, 64, 4, 6)],
        _set_matmul_boxes,
    ),
    key=["M", "N", "K"],
)
@triton.jit
def _matmul_tma(a, b, c, bias, M, N, K, SMS: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    tiles_m = tl.cdiv(M, BM)
    tiles_n = tl.cdiv(N, BN)
    for t in tl.range(tl.program_id(0), tiles_m * tiles_n, SMS, flatten=True):
        tm, tn = _grouped_tile(t, tiles_m, tiles_n)
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, BK)):
            acc = tl.dot(a.load([tm * BM, step * BK]), b.load([step * BK, tn * BN]), acc)
        if bias is not None:
            n = tn * BN + tl.arange(0, BN)[None, :]
            acc = _gelu(acc + tl.load(bias + n, n < N))
        c.store([tm * BM, tn * BN], acc.to(tl.float16))


def matmul_tma(a, b, c, bias=None):
    (M, K), N = a.shape, b.shape[1]
    sms = sm_count()
    da, db, dc = (TensorDescriptor.from_tensor(t, [1, 1]) for t in (a, b, c))
    _matmul_tma[lambda t: (min(sms, triton.cdiv(M, t["BM"]) * triton.cdiv(N, t["BN"])),)](
        da, db, dc, bias, M, N, K, sms
    )
    return c


def _set_attention_boxes(t):
    t["q"].block_shape = t["out"].block_shape = [t["BM"], t["D"]]
    t["k"].block_shape = t["v"].block_shape = [t["BN"], t["D"]]


@triton.jit
def _attend(acc, top, mass, query, k, v, head_row, rows, lo, hi, scale, BN: tl.constexpr, DIAGONAL: tl.constexpr):
    for start in range(lo, hi, BN):
        s = tl.dot(query, k.load([head_row + start, 0]).T)
        if DIAGONAL:
            s = tl.where(rows[:, None] >= start + tl.arange(0, BN)[None, :], s, float("-inf"))
        new_top = tl.maximum(top, tl.max(s, 1) * scale)
        p = tl.exp2(s * scale - new_top[:, None])
        fade = tl.exp2(top - new_top)
        mass = mass * fade + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.float16), v.load([head_row + start, 0]), acc * fade[:, None])
        top = new_top
    return acc, top, mass


@autotune(
    [
        triton.Config({"BM": m, "BN": n}, num_warps=w, num_stages=s, pre_hook=_set_attention_boxes)
        for m, n, w, s in [
            (128, 128, 8, 2),
            (128, 128, 8, 3),
            (128, 64, 8, 3),
            (128, 64, 4, 3),
            (64, 64, 4, 2),
            (64, 64, 4, 3),
        ]
    ],
    key=["S", "D", "CAUSAL"],
)
@triton.jit
def _attention(q, k, v, out, S, scale, D: tl.constexpr, CAUSAL: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM
    head_row = tl.program_id(1) * S
    rows = first + tl.arange(0, BM)
    query = q.load([head_row + first, 0])
    acc = tl.zeros((BM, D), tl.float32)
    top = tl.full((BM,), float("-inf"), tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    whole = first if CAUSAL else S
    acc, top, mass = _attend(acc, top, mass, query, k, v, head_row, rows, 0, whole, scale, BN, False)
    if CAUSAL:
        acc, top, mass = _attend(acc, top, mass, query, k, v, head_row, rows, first, first + BM, scale, BN, True)
    out.store([head_row + first, 0], (acc / mass[:, None]).to(tl.float16))


def attention(q, k, v, out, causal):
    """The sequence length must be a multiple of 128: this version has no edge masks."""
    B, H, S, D = q.shape
    flat = [TensorDescriptor.from_tensor(t.view(-1, D), [1, 1]) for t in (q, k, v, out)]
    _attention[lambda t: (S // t["BM"], B * H)](*flat, S, D**-0.5 * 1.44269504, D, causal)
    return out
