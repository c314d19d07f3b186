"""Runs cases in forked processes, so that a crash, a hang or a broken CUDA context costs only one contender.

The parent never starts CUDA, which would not survive a fork.
"""

import contextlib
import multiprocessing
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import torch

import tilec
from contest import Call, Case, TileContender, capture, check, time_in_turns
from report import NATIVE, Result, tile_name
from suite import SUITE

fork = multiprocessing.get_context("fork")
WHOLE_CASE = "the case"


@dataclass
class Settings:
    archs: list[str]
    quick: bool
    tuned_only: bool
    jobs: int
    patience: float  # Seconds that one step may take.
    without: tuple[str, ...] = ()  # The opponents whose names start with one of these are skipped.


def make_case(name: str) -> Case:
    torch.manual_seed(0)
    torch.compiler.reset()  # Or it would stop compiling a formula that it has seen with many shapes.
    with torch.device("cuda"):
        return SUITE[name]()


def contenders(case: Case, settings: Settings) -> dict[str, Call]:
    skipped = case.slow_to_build if settings.quick else set()
    everyone = {
        name: call
        for name, call in case.opponents.items()
        if name not in skipped and not name.startswith(settings.without)
    }
    for arch in settings.archs:
        for name, rival in case.rivals.items():
            if name.startswith(settings.without):
                continue
            everyone[name if arch == NATIVE else f"{name} {arch}"] = TileContender(rival, arch, tune=True)
        for tuned in (True,) if settings.tuned_only else (False, True):
            everyone[tile_name(arch, tuned)] = TileContender(case.sample, arch, tuned)
    return everyone


def precompile(names: list[str], settings: Settings) -> None:
    """Fills the disk caches, many cases at once. Whatever fails here is tried again, and reported, in the race."""
    tasks = [(name, settings) for name in reversed(names)]  # The later cases take longest.
    call_in_parallel(_compile_case, tasks, settings.jobs, settings.patience)


def call_in_parallel(
    function: Callable[..., None],
    tasks: Sequence[tuple[Any, ...]],
    jobs: int,
    patience: float,
    report: Callable[[tuple[Any, ...], str], None] = lambda _task, _problem: None,
) -> int:
    """Gives how many tasks ended well. A worker takes many, since PyTorch's first use costs more than most do."""
    workers: dict[int, Worker] = {}

    def ends_well(task: tuple[Any, ...]) -> bool:
        problem = ""
        try:
            workers.setdefault(threading.get_ident(), Worker(patience)).call(function, *task)
        except WorkerFailed as failure:
            problem = str(failure)
        report(task, problem)
        return not problem

    with ThreadPoolExecutor(jobs) as pool:
        count = sum(pool.map(ends_well, tasks))
    for worker in workers.values():
        worker.stop()
    return count


def _compile_case(_begin: Callable[[str], None], name: str, settings: Settings) -> None:
    torch.cuda.empty_cache()
    with contextlib.suppress(Exception):
        everyone = contenders(make_case(name), settings)
        for call in reversed(everyone.values()):
            with contextlib.suppress(Exception):
                if not isinstance(call, TileContender):
                    call()
                elif call.tune:
                    call.load()
                    call.kernel.prepare(*call.arguments)


def race_all(names: list[str], settings: Settings, worker: "Worker") -> Iterator[tuple[str, Result]]:
    """If the worker dies in a case, that case starts again without the culprit."""
    for name in names:
        result = Result()
        while WHOLE_CASE not in result.errors:
            try:
                result = worker.call(_race_case, name, settings, result.errors)
                break
            except WorkerFailed as failure:
                result.errors[failure.step] = str(failure)
        yield name, result


def _race_case(begin: Callable[[str], None], name: str, settings: Settings, errors: dict[str, str]) -> Result:
    torch.cuda.empty_cache()  # The last case's graphs had pools of their own.
    case = make_case(name)
    reference = case.reference()
    result = Result(case.unit, case.work, errors=errors, move_more_bytes=sorted(case.move_more_bytes))
    everyone = contenders(case, settings)  # They own memory that their graphs use.
    graphs = {}
    for contender, call in everyone.items():
        if contender in errors:
            continue
        begin(contender)
        try:
            if isinstance(call, TileContender):
                call.load()
            with warnings.catch_warnings():
                warnings.simplefilter("error", tilec.KernelWarning)  # Such as a candidate that the tuner found wrong.
                check(call(), reference)
            graphs[contender] = capture(call)
            if isinstance(call, TileContender):
                result.choices[contender] = call.kernel.choice(*call.arguments)
        except Exception as error:
            errors[contender] = _describe(error)
            torch.cuda.synchronize()  # It raises if the context is lost, which ends this worker.
    begin(WHOLE_CASE)
    result.microseconds = time_in_turns(graphs)
    return result


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"[:600]


class WorkerFailed(Exception):
    def __init__(self, step: str, reason: str) -> None:
        super().__init__(reason)
        self.step = step


class Worker:
    """A process that runs `function(begin, *args)`, where `begin(step)` names what is to blame from then on."""

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.process: Any = None

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        if self.process is None:
            self.pipe, far_end = fork.Pipe()
            self.process = fork.Process(target=_serve, args=(far_end,), daemon=True)
            self.process.start()
            far_end.close()
        self.pipe.send((function, args))
        step = WHOLE_CASE
        while True:
            try:
                ready = self.pipe.poll(self.patience)
                kind, value = self.pipe.recv() if ready else ("failed", f"no answer in {self.patience:g} s")
            except EOFError:
                kind, value = "failed", "its process crashed"
            if kind == "done":
                return value
            if kind == "failed":
                self.stop()
                raise WorkerFailed(step, value)
            step = value

    def stop(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.join()
            self.process = None


def _serve(pipe: Connection) -> None:
    while True:
        function, args = pipe.recv()
        try:
            pipe.send(("done", function(lambda step: pipe.send(("begin", step)), *args)))
        except Exception as error:
            pipe.send(("failed", _describe(error)))
