"""Loading files, and running generated code through the disk cache, on the emulator."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilec

SCALE = "import factor;\nkernel scale(x: mut i32[N]) { grid i in tiles(N, 64); x[i] = x[i] * FACTOR; }\n"


def write_scale(folder, factor):
    (folder / "factor.tile").write_text(f"const FACTOR = {factor};\n")
    (folder / "scale.tile").write_text(SCALE)
    return folder / "scale.tile"


def scaled(module):
    x = np.array([1, 2], np.int32)
    module.scale(x)
    return x.tolist()


def test_errors_have_the_compilers_text():
    with pytest.raises(tilec.CompileError, match=r"(?s)mine\.tile:2:10: error: .*`y`.*\^"):
        tilec.compile("kernel k(x: mut f32[1]) {\n  x[0] = y;\n}", name="mine.tile")
    with pytest.raises(tilec.CompileError, match="no_such.tile"):
        tilec.load("no_such.tile")
    with pytest.raises(tilec.ArgumentError, match="one of sm_75, .*but is `sm_12`"):
        tilec.load("samples/add.tile", arch="sm_12")


def test_arch_is_forced_or_else_one_that_the_file_allows():
    source = 'kernel which(out: mut i64[1]) { static_assert(arch >= sm_80, "too old"); out[0] = arch; }'
    out = np.zeros(1, np.int64)
    for arch, expected in [(None, 80), ("sm_86", 86)]:
        tilec.compile(source, arch=arch, interpret=True).which(out)
        assert out[0] == expected
    with pytest.raises(tilec.CompileError, match="too old"):
        tilec.compile(source, arch="sm_75")


def test_import_paths(tmp_path):
    write_scale(tmp_path, 3)
    assert scaled(tilec.compile(SCALE, import_paths=[tmp_path], interpret=True)) == [3, 6]


def test_the_cache_follows_an_imported_constant(tmp_path):
    assert scaled(tilec.load(write_scale(tmp_path, 2))) == [2, 4]
    assert scaled(tilec.load(write_scale(tmp_path, 5))) == [5, 10]


def test_processes_share_an_empty_cache_and_then_need_no_compiler(tmp_path):
    compiler = tmp_path / "compiler"
    compiler.write_text('#!/bin/sh\necho >> "$0.log"\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    environment = os.environ | {"TILE_CACHE_DIR": str(tmp_path / "cache"), "TILE_CXX": str(compiler)}
    script = "import sys, numpy, tilec; x = numpy.int32([1, 2]); tilec.load(sys.argv[1]).scale(x); print(x)"
    command = [sys.executable, "-c", script, str(write_scale(tmp_path, 7))]

    def run(_):
        return subprocess.check_output(command, env=environment, text=True)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, range(8))) == ["[ 7 14]\n"] * 8
    (tmp_path / "compiler.log").unlink()
    assert run(0) == "[ 7 14]\n"
    assert not (tmp_path / "compiler.log").exists()


def test_threads_make_their_first_calls_together(tmp_path):
    module = tilec.load(write_scale(tmp_path, 2))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(scaled, [module] * 32)) == [[2, 4]] * 32


def test_prepare_runs_nothing_and_a_call_runs_once():
    source = "@autotune(B = [64, 128]) kernel double<const B>(x: mut f32[N]) { grid i in tiles(N, B); x[i] *= 2; }"
    double, x = tilec.compile(source).double, np.array([1, 2], np.float32)
    double.prepare(x)
    assert x.tolist() == [1, 2]
    double(x)
    assert x.tolist() == [2, 4]
