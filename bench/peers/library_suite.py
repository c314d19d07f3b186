"""The sizes at which the library is raced: those of common models."""

from collections.abc import Callable
from functools import partial

from torch import bfloat16 as bf16
from torch import float16 as f16

import library_cases as cases
from contest import Case
from report import LIBRARY

GROUP_ROWS = [2300, 1211, 517, 3104, 1980, 2750, 1630, 2892]
LENGTHS = [3000, 517, 1211, 2048, 99, 4096, 777, 1500]

_RACES: dict[str, Callable[[], Case]] = {
    "matmul-4096": partial(cases.matmul, f16, 4096, 4096, 4096),
    "matmul-1x14336x4096": partial(cases.matmul, f16, 1, 14336, 4096),
    "batched-matmul-32x1024x1024x1024": partial(cases.batched_matmul, f16, 32, 1024, 1024, 1024),
    "linear-gelu-8192x4096x1024": partial(cases.linear, f16, 8192, 4096, 1024, "gelu"),
    "linear-1x14336x4096": partial(cases.linear, f16, 1, 14336, 4096, "identity"),
    "i8-4096": partial(cases.matmul_i8, bf16, 4096, 4096, 4096),
    "fp8-4096": partial(cases.matmul_fp8, bf16, 4096, 4096, 4096, False),
    "fp8-fast-sums-4096": partial(cases.matmul_fp8, bf16, 4096, 4096, 4096, True),
    "w4-f16-16x14336x4096": partial(cases.matmul_w4, f16, 16, 14336, 4096),
    "w4-bf16-16x14336x4096": partial(cases.matmul_w4, bf16, 16, 14336, 4096),
    "gated-mlp-4096x2048x5632": partial(cases.gated_mlp, bf16, 4096, 2048, 5632, "silu"),
    "route-16384x64-top8": partial(cases.route, bf16, 16384, 64, 8),
    "group-by-expert-32768x64": partial(cases.group_by_expert, bf16, 32768, 64),
    "grouped-matmul-16384x4096x2048": partial(cases.grouped_matmul, bf16, GROUP_ROWS, 4096, 2048),
    "attention-causal-2x32x2048x128": partial(cases.attention, f16, 2, 32, 32, 2048, 2048, 128, True, False),
    "attention-backward-causal-2x32x2048x128": partial(cases.attention, f16, 2, 32, 32, 2048, 2048, 128, True, True),
    "packed-attention-causal-16x128": partial(cases.packed_attention, f16, LENGTHS, LENGTHS, 16, 16, 128, True, False),
    "packed-attention-backward-causal-16x128": partial(
        cases.packed_attention, f16, LENGTHS, LENGTHS, 16, 16, 128, True, True
    ),
    "paged-attention-32x4096x32x128": partial(cases.paged_attention, f16, [4096] * 32, 32, 8, 128),
    "rotary-16384x32x128": partial(cases.rotary, f16, 16384, 32, 128, False),
    "softmax-16384x4096": partial(cases.softmax, f16, 16384, 4096, False),
    "softmax-backward-16384x4096": partial(cases.softmax, f16, 16384, 4096, True),
    "layer-norm-16384x4096": partial(cases.layer_norm, f16, 16384, 4096, False),
    "layer-norm-backward-16384x4096": partial(cases.layer_norm, f16, 16384, 4096, True),
    "rms-norm-16384x4096": partial(cases.rms_norm, f16, 16384, 4096, False),
    "rms-norm-backward-16384x4096": partial(cases.rms_norm, f16, 16384, 4096, True),
    "cross-entropy-4096x50257": partial(cases.cross_entropy, f16, 4096, 50257, False, ignore_some=False),
    "cross-entropy-backward-4096x50257": partial(cases.cross_entropy, f16, 4096, 50257, True),
    "linear-cross-entropy-8192x50257x768": partial(cases.linear_cross_entropy, f16, 8192, 50257, 768),
}
LIBRARY_SUITE = {LIBRARY + name: make for name, make in _RACES.items()}
