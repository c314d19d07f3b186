"""Holds each kernel of `std.kernels` to a formula in f64, at sizes that are no multiple of a block.

Each runs on the emulator in one type, which costs a host compile, and on the interpreter in the other.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import tilec
from narrow_floats import Narrow

EPS = 1e-5
load = functools.cache(tilec.load)


@dataclass
class Setting:
    dtype: str
    arch: str
    interpret: bool

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def kernels(self, module: str) -> tilec.Module:
        return load(f"std.kernels.{module}", arch=self.arch, interpret=self.interpret)

    def of(self, values: np.ndarray) -> Narrow:
        return Narrow.of(self.dtype, values)

    def random(self, *shape: int, size: float = 1) -> Narrow:
        return self.of(self.rng.standard_normal(shape) * size)

    def blank(self, *shape: int) -> Narrow:
        return self.of(np.full(shape, np.nan))

    def expect(self, result: Narrow, formula: np.ndarray) -> None:
        """Within a few roundings, of the element or of a typical one."""
        part = 2.0**-8 if self.dtype == "f16" else 2.0**-5
        np.testing.assert_allclose(result.values, formula, rtol=part, atol=part * np.sqrt(np.mean(formula**2)))


def on(dtype: str, arch: str) -> Callable[..., Any]:
    other = "bf16" if dtype == "f16" else "f16"
    settings = [Setting(dtype, arch, False), Setting(other, arch, True)]
    return pytest.mark.parametrize("t", settings, ids=[f"{dtype}-{arch}", f"{other}-interpreter"])


def blank_f32(*shape: int) -> np.ndarray:
    return np.full(shape, np.nan, np.float32)


def expect_f32(result: np.ndarray, formula: np.ndarray) -> None:
    np.testing.assert_allclose(result, formula, rtol=1e-5, atol=1e-5)


def gelu(x: np.ndarray) -> np.ndarray:
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


def silu(x: np.ndarray) -> np.ndarray:
    return x / (1 + np.exp(-x))


def softmax(x: np.ndarray) -> np.ndarray:
    """A row of only -inf gives zeros."""
    return np.exp(x) / np.maximum(np.exp(x).sum(-1, keepdims=True), 1e-300)


def logsumexp(x: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(x, axis=-1, initial=-np.inf)


def gradients(formula: Callable[..., np.ndarray], inputs: list[np.ndarray], dy: np.ndarray) -> list[np.ndarray]:
    """By central differences, so that no derivative is worked out by hand."""
    found = [np.empty_like(each) for each in inputs]
    for tensor, gradient in zip(inputs, found, strict=True):
        for at in np.ndindex(tensor.shape):
            ends = []
            for step in (1e-5, -2e-5):
                tensor[at] += step
                ends.append((formula(*inputs) * dy).sum())
            tensor[at] += 1e-5
            gradient[at] = (ends[0] - ends[1]) / 2e-5
    return found


def offsets_of(lengths: list[int]) -> np.ndarray:
    return np.cumsum([0, *lengths], dtype=np.int32)


@on("f16", "sm_90")
@pytest.mark.parametrize(("m", "kernel"), [(1, "gemv"), (131, "gemm")])
def test_matmul(t: Setting, m: int, kernel: str) -> None:
    a, b, c = t.random(m, 264), t.random(264, 136), t.blank(m, 136)
    matmul = t.kernels("matmul").matmul
    matmul(a, b, c)
    t.expect(c, a.values @ b.values)
    assert kernel in matmul.choice(a, b, c)


@on("f16", "sm_75")
def test_batched_matmul_of_a_transposed_operand(t: Setting) -> None:
    a, b, c = t.random(2, 70, 40), Narrow(t.dtype, t.random(2, 67, 40).bits.swapaxes(1, 2)), t.blank(2, 70, 67)
    t.kernels("matmul").batched_matmul(a, b, c)
    t.expect(c, a.values @ b.values)


@on("bf16", "sm_86")
@pytest.mark.parametrize(("m", "k"), [(1, 1101), (70, 72)])
def test_linear(t: Setting, m: int, k: int) -> None:
    x, w, bias, y = t.random(m, k), t.random(67, k, size=k**-0.5), t.random(67), t.blank(m, 67)
    for given, added in ((bias, bias.values), (None, 0)):
        t.kernels("matmul").linear(x, w, given, y, Act="gelu")
        t.expect(y, gelu(x.values @ w.values.T + added))


@on("f16", "sm_75")
def test_matmul_i8(t: Setting) -> None:
    x, w = (t.rng.integers(-128, 128, (rows, 144), np.int8) for rows in (70, 131))
    x_scale, w_scale, y = t.rng.random(70, np.float32) / 64, t.rng.random(131, np.float32) / 64, t.blank(70, 131)
    t.kernels("quantized").matmul_i8(x, w, x_scale, w_scale, y)
    t.expect(y, (x * x_scale[:, None]) @ (w * w_scale[:, None]).T)


@on("bf16", "sm_90")
@pytest.mark.parametrize("fast", [False, True])
def test_matmul_fp8(t: Setting, fast: bool) -> None:
    x, w = (Narrow("f8e4m3", t.rng.integers(0, 256, (rows, 144), np.uint8) & 0xBF) for rows in (70, 131))
    x_scale, w_scale, y = t.rng.random(70, np.float32), t.rng.random(131, np.float32), t.blank(70, 131)
    t.kernels("quantized").matmul_fp8(x, w, x_scale, w_scale, y, FAST_SUMS=fast)
    t.expect(y, (x.values * x_scale[:, None]) @ (w.values * w_scale[:, None]).T)


@on("f16", "sm_86")
def test_matmul_w4(t: Setting) -> None:
    x, levels, scales, y = t.random(5, 288), t.rng.integers(0, 16, (67, 288), np.uint8), t.random(67, 3), t.blank(5, 67)
    t.kernels("quantized").matmul_w4(x, levels[:, 0::2] | levels[:, 1::2] << 4, scales, y)
    t.expect(y, x.values @ ((levels - 8.0) * scales.values.repeat(128, axis=1)[:, :288]).T)


@on("bf16", "sm_90")
def test_gated_mlp(t: Setting) -> None:
    x, y = t.random(70, 72), t.blank(70, 40)
    gate, up, down = (t.random(*shape, size=0.1) for shape in ((136, 72), (136, 72), (40, 136)))
    t.kernels("mlp").gated_mlp(x, gate, up, down, y, Act="silu")
    t.expect(y, (silu(x.values @ gate.values.T) * (x.values @ up.values.T)) @ down.values.T)


@on("bf16", "sm_75")
def test_route_breaks_ties_by_order_and_never_picks_twice(t: Setting) -> None:
    values = t.rng.integers(-3, 3, (37, 11)) / 2
    values[0, 1:] = -np.inf
    experts, weights = np.full((37, 3), -1, np.int32), blank_f32(37, 3)
    t.kernels("moe").route(t.of(values), experts, weights)
    best = np.argsort(-values, axis=1, kind="stable")[:, :3]
    assert (experts == best).all()
    expect_f32(weights, softmax(np.take_along_axis(values, best, axis=1)))


@on("f16", "sm_86")
def test_group_by_expert(t: Setting) -> None:
    experts = t.rng.choice(np.array([-1, 0, 1, 3, 4, 5], np.int32), 2100)
    offsets, order = np.full(6, -1, np.int32), np.full(2100, -1, np.int32)
    t.kernels("moe").group_by_expert(experts, offsets, order, BLOCK=1024)
    groups = [np.flatnonzero(experts == e) for e in range(5)]
    assert (offsets == offsets_of([len(group) for group in groups])).all()
    assert (order[: offsets[-1]] == np.concatenate(groups)).all() and (order[offsets[-1] :] == -1).all()


@on("f16", "sm_90")
def test_grouped_matmul(t: Setting) -> None:
    rows = [0, 130, 0, 1, 64, 0]
    x, w, y = t.random(195, 72), t.random(6, 40, 72), t.blank(195, 40)
    t.kernels("moe").grouped_matmul(x, w, offsets_of(rows), y)
    t.expect(y, np.einsum("mk,mnk->mn", x.values, w.values.repeat(rows, axis=0)))


def attention(*tensors: np.ndarray, causal: bool) -> list[np.ndarray]:
    """out, lse, dq, dk and dv of one sequence, whose tensors are [head, position, D]."""
    q, k, v, dout = tensors
    (heads, m, dim), (groups, n, _) = q.shape, k.shape
    k, v = k.repeat(heads // groups, axis=0), v.repeat(heads // groups, axis=0)
    s = np.where(np.tri(m, n, n - m if causal else n, dtype=bool), q @ k.swapaxes(1, 2) / dim**0.5, -np.inf)
    p, dp = softmax(s), dout @ v.swapaxes(1, 2)
    ds = p * (dp - (p * dp).sum(2, keepdims=True)) / dim**0.5
    dk, dv = ((a.swapaxes(1, 2) @ b).reshape(groups, heads // groups, n, dim).sum(1) for a, b in ((ds, q), (p, dout)))
    return [p @ v, logsumexp(s), ds @ k, dk, dv]


def expect_attention(t: Setting, results: list[Any], formulas: list[np.ndarray]) -> None:
    for result, formula in zip(results, formulas, strict=True):
        t.expect(result, formula) if isinstance(result, Narrow) else expect_f32(result, formula)


@on("f16", "sm_90")
def test_causal_attention_whose_first_rows_see_nothing(t: Setting) -> None:
    q, dout, k, v = (t.random(1, *shape, 64) for shape in ((4, 150), (4, 150), (2, 133), (2, 133)))
    out, dq, dk, dv = (t.blank(*each.bits.shape) for each in (q, q, k, v))
    lse, kernels = blank_f32(1, 4, 150), t.kernels("attention")
    kernels.attention(q, k, v, out, lse, 64**-0.5, CAUSAL=True)
    kernels.attention_backward(q, k, v, out, lse, dout, dq, dk, dv, 64**-0.5, CAUSAL=True)
    formulas = attention(*(each.values[0] for each in (q, k, v, dout)), causal=True)
    expect_attention(t, [out, lse, dq, dk, dv], [each[None] for each in formulas])
    assert not out.values[:, :, :17].any() and not dq.values[:, :, :17].any()


@on("bf16", "sm_86")
def test_packed_attention(t: Setting) -> None:
    q_offsets, k_offsets = offsets_of([1, 0, 131, 5, 3]), offsets_of([9, 4, 70, 0, 66])
    q, dout, k, v = (t.random(*shape, 32) for shape in ((140, 2), (140, 2), (149, 1), (149, 1)))
    out, dq, dk, dv = (t.blank(*each.bits.shape) for each in (q, q, k, v))
    lse, kernels, inputs = blank_f32(2, 140), t.kernels("packed_attention"), (q, k, v, q_offsets, k_offsets)
    kernels.packed_attention(*inputs, out, lse, 32**-0.5, CAUSAL=False)
    kernels.packed_attention_backward(*inputs, out, lse, dout, dq, dk, dv, 32**-0.5, CAUSAL=False)
    sequences = []
    for queries, keys in zip(itertools.pairwise(q_offsets), itertools.pairwise(k_offsets), strict=True):
        pieces = zip((q, k, v, dout), (queries, keys, keys, queries), strict=True)
        sequences.append(attention(*(each.values[lo:hi].swapaxes(0, 1) for each, (lo, hi) in pieces), causal=False))
    joined = [np.concatenate(each, axis=1) for each in zip(*sequences, strict=True)]
    expect_attention(t, [out, lse, dq, dk, dv], [each.swapaxes(0, 1) if each.ndim == 3 else each for each in joined])


@on("f16", "sm_75")
def test_paged_attention(t: Setting) -> None:
    lengths, table = np.array([0, 530, 17], np.int32), t.rng.integers(0, 9, (3, 35), np.int32)
    q, k, v, out = t.random(3, 6, 64), t.random(9, 16, 2, 64), t.random(9, 16, 2, 64), t.blank(3, 6, 64)
    t.kernels("paged_attention").paged_attention(q, k, v, table, lengths, out, 64**-0.5)
    rows = []
    for query, pages, length in zip(q.values[:, :, None], table, lengths, strict=True):
        keys, values = (each.values[pages].reshape(-1, 2, 64)[:length].swapaxes(0, 1) for each in (k, v))
        rows.append(attention(query, keys, values, query, causal=False)[0][:, 0])
    t.expect(out, np.stack(rows))


@on("bf16", "sm_86")
def test_rotary_in_place_and_back(t: Setting) -> None:
    x, angles, positions = t.random(9, 5, 64), t.rng.random((12, 32)) * 7, t.rng.integers(0, 12, 9, np.int32)
    tables = (np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32))
    for given, turns, inverse in ((positions, angles[positions], False), (None, -angles[:9], True)):
        turned = (x.values[..., :32] + 1j * x.values[..., 32:]) * np.exp(1j * turns[:, None])
        t.kernels("rotary").rotary(x, *tables, given, x, inverse)
        t.expect(x, np.concatenate([turned.real, turned.imag], axis=2))


@on("f16", "sm_75")
def test_softmax(t: Setting) -> None:
    values = t.random(4, 37).values
    values[1], values[2, 5:] = -np.inf, -np.inf
    y, dy, dx = t.blank(4, 37), t.random(4, 37), t.blank(4, 37)
    t.kernels("softmax").softmax(t.of(values), y)
    t.kernels("softmax").softmax_backward(y, dy, dx)
    t.expect(y, softmax(values))
    t.expect(dx, *gradients(softmax, [values], dy.values))


def rms_norm(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return x / np.sqrt((x * x).mean(1, keepdims=True) + EPS) * weight


def layer_norm(x: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return rms_norm(x - x.mean(1, keepdims=True), weight) + bias


@on("bf16", "sm_90")
def test_layer_norm(t: Setting) -> None:
    x, weight, bias, dy = t.random(5, 37), t.random(37), t.random(37), t.random(5, 37)
    y, dx, dweight, dbias = t.blank(5, 37), t.blank(5, 37), t.blank(37), t.blank(37)
    mean, rstd = blank_f32(2, 5)
    t.kernels("norm").layer_norm(x, weight, bias, y, mean, rstd, EPS)
    t.kernels("norm").layer_norm_backward(x, weight, mean, rstd, dy, dx, dweight, dbias)
    inputs = [x.values, weight.values, bias.values]
    formulas = [layer_norm(*inputs), *gradients(layer_norm, inputs, dy.values)]
    for result, formula in zip((y, dx, dweight, dbias), formulas, strict=True):
        t.expect(result, formula)


@on("f16", "sm_86")
def test_rms_norm_of_more_rows_than_programs(t: Setting) -> None:
    x, weight, dy = t.random(601, 3), t.random(3), t.random(601, 3)
    y, dx, dweight, rstd = t.blank(601, 3), t.blank(601, 3), t.blank(3), blank_f32(601)
    t.kernels("norm").rms_norm(x, weight, y, rstd, EPS)
    t.kernels("norm").rms_norm_backward(x, weight, rstd, dy, dx, dweight)
    inputs = [x.values, weight.values]
    for result, formula in zip(
        (y, dx, dweight), [rms_norm(*inputs), *gradients(rms_norm, inputs, dy.values)], strict=True
    ):
        t.expect(result, formula)


def losses(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.where(labels < 0, 0, logsumexp(logits) - logits[np.arange(len(labels)), np.maximum(labels, 0)])


@on("bf16", "sm_75")
def test_cross_entropy(t: Setting) -> None:
    logits, labels, dloss = t.random(3, 131), np.array([130, -100, 0]), t.rng.random(3, np.float32)
    values, (loss, lse) = logits.values, blank_f32(2, 3)
    t.kernels("cross_entropy").cross_entropy(logits, labels, loss, lse, BLOCK=64)
    t.kernels("cross_entropy").cross_entropy_backward(logits, labels, lse, dloss, logits, BLOCK=64)
    expect_f32(loss, losses(values, labels))
    t.expect(logits, *gradients(lambda x: losses(x, labels), [values], dloss))


@on("f16", "sm_86")
def test_linear_cross_entropy(t: Setting) -> None:
    x, w, labels, (loss, lse) = (
        t.random(70, 40),
        t.random(301, 40, size=0.2),
        t.rng.integers(0, 301, 70),
        blank_f32(2, 70),
    )
    labels[3] = -100
    t.kernels("cross_entropy").linear_cross_entropy(x, w, labels, loss, lse)
    expect_f32(loss, losses(x.values @ w.values.T, labels))
    expect_f32(lse, logsumexp(x.values @ w.values.T))


def test_the_kernels_of_the_minilm_sample() -> None:
    t, kernels = Setting("f16", "sm_75", True), tilec.load("samples/minilm/minilm.tile", interpret=True)
    ids, positions, offsets = np.array([4, 0, 4], np.int32), np.array([0, 1, 0], np.int32), offsets_of([2, 1])
    words, places, segments, context, x = (t.random(rows, 8) for rows in (5, 2, 2, 3, 3))
    norm, mix, up, down = ([t.random(*shape), t.random(shape[0])] for shape in ((8,), (8, 8), (12, 8), (8, 12)))
    embeddings = blank_f32(2, 8)
    kernels.embed(ids, positions, words, places, segments, *norm, x, EPS)
    kernels.finish_layer(context, *mix, *norm, *up, *down, *norm, x, EPS)
    kernels.pool(x, offsets, embeddings)

    def normed(v: np.ndarray) -> np.ndarray:
        return layer_norm(v, norm[0].values, norm[1].values)

    def dense(v: np.ndarray, pair: list[Narrow]) -> np.ndarray:
        return v @ pair[0].values.T + pair[1].values

    v = normed(normed(words.values[ids] + places.values[positions] + segments.values[0]) + dense(context.values, mix))
    t.expect(x, normed(v + dense(gelu(dense(v, up)), down)))
    means = np.stack([x.values[:2].mean(0), x.values[2]])
    expect_f32(embeddings, means / np.linalg.norm(means, axis=1, keepdims=True))


def test_a_pipeline_imports_the_library() -> None:
    source = """import std.kernels.softmax;
    pipeline twice(x: mut f16[M, 2]) { softmax(x, x); softmax(x, x); }"""
    x = np.array([[0, 4]], np.float16)
    tilec.compile(source, interpret=True).twice(x)
    np.testing.assert_allclose(x, softmax(softmax(np.array([[0.0, 4.0]]))), rtol=2e-3)
    with pytest.raises(tilec.CompileError, match=r"import std\.kernels\.rotary"):
        tilec.compile("pipeline p(x: f16[N]) { rotary(x); }")
