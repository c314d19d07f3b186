#!/usr/bin/env python3
"""Times tilec itself: one matmul candidate to CUDA, and every sample for three architectures.

Times are CPU seconds over all threads, so they do not depend on how many cores there are.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SAMPLES = Path(__file__).resolve().parents[1] / "samples"
ARCHS = ["sm_75", "sm_86", "sm_90"]
REPEATS = 9


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


def measure(command: list[str | Path]) -> Cost:
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss / 1024)


def matmul_with(folder: Path, candidates: int) -> Path:
    """The sample with that many candidates, which all take about as long as its first."""
    source = re.sub(r"@autotune.*\n", "", (SAMPLES / "matmul.tile").read_text())
    tuning = f"@autotune(BM = 128, BN = 128, BK = 32, COPY = {list(range(candidates))})"
    path = folder / f"matmul{candidates}.tile"
    path.write_text(source.replace("kernel matmul<", f"{tuning}\nkernel matmul<const COPY, "))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tilec", type=Path, help="an optimised build, such as build/tilec")
    tilec = parser.parse_args().tilec.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for arch in ARCHS:
            few, many = (
                statistics.median(
                    measure([tilec, matmul_with(folder, count), "-arch", arch, "-o", folder]).cpu_seconds
                    for _ in range(REPEATS)
                )
                for count in (1, 21)
            )
            each = (many - few) / 20
            print(f"matmul for {arch}: {1e3 * each:.1f} ms a candidate, {1e3 * few:.0f} ms for a file with only one")
        costs = [
            measure([tilec, path, "-arch", ",".join(ARCHS), "--no-cliffs", "-o", folder])
            for path in sorted(SAMPLES.glob("*.tile"))
        ]
    print(
        f"{len(costs)} samples for {', '.join(ARCHS)}: {sum(cost.cpu_seconds for cost in costs):.1f} s of CPU,",
        f"{sum(cost.wall_seconds for cost in costs):.1f} s on {os.cpu_count()} cores,",
        f"and at most {max(cost.megabytes for cost in costs):.0f} MB",
    )


if __name__ == "__main__":
    main()
