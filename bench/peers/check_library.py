#!/usr/bin/env python3
"""Holds every kernel of `std.kernels` to PyTorch, gradients included, at awkward sizes, in f16 and bf16.

It runs on the GPU, where an older architecture's code runs as PTX, or on the emulator if there is none.
"""

import argparse
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # Or an import could start CUDA, which breaks forked workers.

import torch
import torch.fx.experimental.symbolic_shapes  # Autograd would import it in each worker, which takes seconds.

import library_cases as cases
import tilec
from contest import TileContender, check
from workers import call_in_parallel

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16}
QUERIES, KEYS = [1, 0, 150, 70, 5, 3], [9, 4, 150, 33, 0, 200]

# No size is a multiple of a block. Most kernels come twice: with rows that are aligned, and with rows that are not.
CHECKS: list[tuple[Any, ...]] = [
    *[(cases.attention, 2, 4, 2, 150, 150, 128, True, gradients) for gradients in (True, False)],
    *[(cases.attention, 1, 3, 1, 131, 67, 96, True, gradients) for gradients in (True, False)],
    *[(cases.attention, 2, 2, 2, 67, 203, 32, False, gradients) for gradients in (True, False)],
    *[(cases.packed_attention, QUERIES, KEYS, 4, 2, 64, True, gradients) for gradients in (True, False)],
    *[(cases.packed_attention, QUERIES, KEYS, 2, 2, 32, False, gradients) for gradients in (True, False)],
    (cases.paged_attention, [1, 0, 700, 513], 6, 2, 128),
    (cases.paged_attention, [37, 100], 17, 1, 64),
    (cases.matmul, 200, 136, 72),
    (cases.matmul, 131, 257, 97),
    (cases.matmul, 200, 136, 72, True),
    (cases.matmul, 1, 136, 520),
    (cases.matmul, 1, 131, 301),
    (cases.batched_matmul, 3, 70, 136, 200),
    (cases.linear, 200, 131, 72, "gelu"),
    (cases.linear, 5, 136, 301, "relu"),
    (cases.linear, 1, 37, 1501, "silu"),
    (cases.matmul_i8, 200, 131, 144),
    (cases.matmul_fp8, 200, 131, 144, True),
    (cases.matmul_fp8, 70, 131, 8208, False),
    (cases.matmul_w4, 5, 100, 416),
    (cases.matmul_w4, 70, 37, 302),
    (cases.gated_mlp, 150, 72, 200, "silu"),
    (cases.route, 301, 7, 2),
    (cases.route, 37, 160, 6),
    (cases.group_by_expert, 9001, 7),
    (cases.grouped_matmul, [130, 0, 1, 300, 64, 0], 136, 72),
    *[(cases.rotary, 37, 5, 128, gradients) for gradients in (True, False)],
    *[
        (make, rows, columns, gradients)
        for make in (cases.softmax, cases.layer_norm, cases.rms_norm, cases.cross_entropy)
        for rows, columns in ((601, 781), (7, 5000))
        for gradients in (True, False)
    ],
    (cases.linear_cross_entropy, 150, 1001, 72),
]


def run_check(_begin: Callable[[str], None], number: int, dtype: str, arch: str, tune: bool) -> None:
    make, *sizes = CHECKS[number]
    torch.manual_seed(number)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"), warnings.catch_warnings():
        warnings.simplefilter("error", tilec.KernelWarning)  # Such as a candidate that the tuner found wrong.
        case = make(DTYPES[dtype], *sizes)
        contender = TileContender(case.sample, arch, tune)
        contender.find_kernel()
        check(contender(), case.reference())


def report(job: tuple[Any, ...], problem: str) -> None:
    number, dtype, arch, _ = job
    make, *sizes = CHECKS[number]
    name = f"{make.__name__}{tuple(sizes)} {dtype} {arch}"
    print(f"FAILED {name}: {problem}\n" if problem else f"ok     {name}\n", end="", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], metavar="PREFIX", help="of the kernels to check")
    parser.add_argument("--arch", default="sm_90,sm_86,sm_75", help="a list")
    parser.add_argument("--dtype", default=",".join(DTYPES), help="a list")
    parser.add_argument("--tune", action="store_true", help="holds every candidate to the first, and checks the winner")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many checks run at once")
    parser.add_argument("--patience", type=float, default=120, metavar="SECONDS", help="before a check counts as hung")
    args = parser.parse_args()
    numbers = [number for number, (make, *_) in enumerate(CHECKS) if make.__name__.startswith(tuple(args.prefixes))]
    if not numbers:
        parser.error("no kernel starts with that")
    jobs = [
        (number, dtype, arch, args.tune)
        for arch in args.arch.split(",")
        for dtype in args.dtype.split(",")
        for number in numbers
    ]
    passed = call_in_parallel(run_check, jobs, max(args.jobs, 1), args.patience, report)
    print(f"{passed} of {len(jobs)} passed on the {'GPU' if torch.cuda.is_available() else 'emulator'}")
    return 0 if passed == len(jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
