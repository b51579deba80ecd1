"""Running commands, and watching a server's processes."""

import contextlib
import json
import subprocess

import psutil

from tests.support.server import SEGFILL, environment, until


def run_cli(settings, *words):
    return subprocess.run(
        [SEGFILL, *words], env=environment(settings), capture_output=True, text=True, timeout=120
    )


def log_lines(server):
    return [json.loads(line) for line in server.log.read_text().split("\n")[:-1]]


def spawned_by(process):
    """The worker of a server, or the compute process of a worker."""

    def find():
        with contextlib.suppress(psutil.Error):
            return next((p for p in process.children() if "spawn_main" in str(p.cmdline())), None)

    return until(find)


def frozen_compute(worker):
    """Its compute process, stopped. That holds a fit, or spares the import of JAX for none."""
    compute = spawned_by(worker)
    compute.suspend()
    return compute


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
