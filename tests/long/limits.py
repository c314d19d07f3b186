#!/usr/bin/env python3
"""Measures an optimised `tilec check` past each of the language's limits, and on sources of two sizes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MOST_SECONDS = 2
MOST_MEGABYTES = 1000
MOST_GROWTH = 15  # For ten times the source.


def kernel(body: str) -> str:
    return f"kernel k(x: mut f32[N]) {{ grid m in tiles(N, 8); var a = x[m]; {body} x[m] = a; }}"


def doubling(body: str) -> str:
    calls = "".join(f"fn f{i + 1}(v) {{ return f{i}(f{i}(v)); }}\n" for i in range(40))
    return f"fn f0(v) {{ return {body}; }}\n{calls}"


OPERATIONS = "1000000 operations"

# Each has a source, and words of its error.
PAST_A_LIMIT = {
    "size": (" " * (5 << 20), "limit of 4 MiB"),
    "brackets": (kernel("a = " + "(" * 1_000_000 + "a" + ")" * 1_000_000 + ";"), "limit of 256"),
    "blocks": (kernel("if true {" * 300_000 + "}" * 300_000), "limit of 256"),
    "chain": (kernel("a = a" + "+a" * 1_000_000 + ";"), "limit of 256"),
    "lanes": (kernel("a += sum(zeros([1 << 20, 1 << 20], f32));"), "1048576"),
    "candidates": (
        f"@autotune(A = {[*range(999)]}, B = {[*range(999)]}, C = {[*range(999)]})"
        "kernel k<const A, const B, const C>(x: mut f32[1]) { x[0] = A + B + C; }",
        "4096",
    ),
    "one long loop": (kernel("for const i in 0..1000000000 { a += a; }"), OPERATIONS),
    "nested loops": (kernel("for const i in 0..999 { for const j in 0..999 { a += a; } }"), OPERATIONS),
    "loads": (kernel("for const i in 0..999 { for const j in 0..999 { a += exp(x[m + i]) * j; } }"), OPERATIONS),
    "calls": (doubling("v + v") + kernel("a = f40(a);"), OPERATIONS),
    "calls on constants": (doubling("v") + kernel("a += f40(1);"), OPERATIONS),
}

GROWING: dict[str, Callable[[int], str]] = {
    "statements": lambda count: kernel("a = a * 0.5 + 1;\n" * count),
    "functions": lambda count: "".join(f"fn f{i}(v) {{ return v + {i}; }}\n" for i in range(count)),
    "kernels": lambda count: "".join(f"kernel k{i}(x: mut f32[1]) {{ x[0] = {i}; }}\n" for i in range(count // 4)),
    "loads": lambda count: kernel("".join(f"a += x[m + {i}];\n" for i in range(count // 4))),
    "stores": lambda count: kernel("".join(f"x[m + {i}] = a;\n" for i in range(count // 4))),
}


@dataclass
class Cost:
    status: int
    errors: str
    seconds: float
    megabytes: float


def measure(tilec: str, source: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        path, log = Path(folder, "k.tile"), Path(folder, "errors")
        path.write_text(source)
        with log.open("w") as errors:
            child = subprocess.Popen([tilec, "check", path], stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        return Cost(child.returncode, log.read_text(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def report(ok: bool, name: str, figures: str, cost: Cost) -> bool:
    print(f"{'ok' if ok else 'FAILED':8}{name:20}{figures}", flush=True)
    if not ok:
        print(f"        exit status {cost.status}: {cost.errors[:200]}")
    return ok


def main(tilec: str) -> int:
    passed = True
    for name, (source, words) in PAST_A_LIMIT.items():
        cost = measure(tilec, source)
        is_quick = cost.seconds <= MOST_SECONDS and cost.megabytes <= MOST_MEGABYTES
        ok = cost.status == 1 and words in cost.errors and is_quick
        passed &= report(ok, name, f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB", cost)
    for name, write in GROWING.items():
        small, large = measure(tilec, write(2_000)), measure(tilec, write(20_000))
        ok = small.status == large.status == 0
        ok &= large.seconds <= MOST_GROWTH * small.seconds + 0.1 and large.megabytes <= MOST_GROWTH * small.megabytes
        figures = f"{small.seconds:.2f} to {large.seconds:.2f} s, {small.megabytes:.0f} to {large.megabytes:.0f} MB"
        passed &= report(ok, name, figures, large)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else "usage: limits.py TILEC")
