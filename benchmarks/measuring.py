"""Timing, memory and printed tables, as every benchmark needs them."""

import contextlib
import importlib.util
import os
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar
from unittest import mock

import psutil

T = TypeVar("T")

_SAMPLING_SECONDS = 0.02
_SAMPLES_PER_CENSUS = 10


class NotInstalledError(Exception):
    """A peer is absent, so its comparison is skipped."""


def require_python_package(name: str) -> None:
    if importlib.util.find_spec(name) is None:
        raise NotInstalledError(f"the Python package {name} is not installed")


def require_r_package(name: str) -> None:
    probe = ["Rscript", "-e", f"quit(status = !nzchar(system.file(package = '{name}')))"]
    if not shutil.which("Rscript") or subprocess.run(probe, check=False).returncode:
        raise NotInstalledError(f"R with the package {name} is not installed")


@contextlib.contextmanager
def skipping(peer: str) -> Iterator[None]:
    try:
        yield
    except NotInstalledError as reason:
        print(f"Skipped {peer}: {reason}.\n")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def warm_timed(work: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The median seconds of the calls after the first, and the first one's result."""
    result = work()
    return statistics.median(timed(work)[0] for _ in range(repeats)), result


@contextlib.contextmanager
def empty_compilation_cache() -> Iterator[None]:
    """Processes started within share a JAX cache that begins empty."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, JAX_COMPILATION_CACHE_DIR=folder),
    ):
        yield


@dataclass
class Peak:
    megabytes: float = 0


@contextlib.contextmanager
def peak_memory(root: psutil.Process) -> Iterator[Peak]:
    """Samples the resident memory of a process and its descendants, added together."""
    peak, finished = Peak(), threading.Event()

    def sample() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            while True:
                family = [root, *root.children(recursive=True)]
                for _ in range(_SAMPLES_PER_CENSUS):
                    peak.megabytes = max(peak.megabytes, sum(map(_resident, family)) / 2**20)
                    if finished.wait(_SAMPLING_SECONDS):
                        return

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        finished.set()
        sampler.join()


def _resident(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.NoSuchProcess):
        return int(process.memory_info().rss)
    return 0


def run_watched(command: Sequence[object]) -> float:
    """Runs a command that must succeed, and returns its peak memory in megabytes."""
    words = list(map(str, command))
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    with peak_memory(process) as peak:
        complaint = process.communicate()[1]
    if process.returncode:
        raise RuntimeError(f"{' '.join(words)} failed: {complaint[-2000:]}")
    return peak.megabytes


def _cell(value: object) -> str:
    if isinstance(value, float) and abs(value) < 999.5:
        return f"{value:#.3g}".removesuffix(".")
    if isinstance(value, int | float):
        return f"{value:,.0f}"
    return "" if value is None else str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, with floats to three significant figures and None as an empty cell."""
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print(f"| {' | '.join(map(_cell, row))} |")
    print(flush=True)
