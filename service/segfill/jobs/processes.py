"""Child processes that cannot outlive their parent. Light to import, so they start at once."""

import contextlib
import logging
import multiprocessing
import threading
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess

log = logging.getLogger(__name__)

SPAWN = multiprocessing.get_context("spawn")  # JAX and Polars run threads, so never fork.
_SECONDS_TO_STOP = 8


def when_orphaned(act: Callable[[], object]) -> None:
    """Acts as soon as the parent is gone, even if it was killed outright."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            act()

    threading.Thread(target=watch, name="parent", daemon=True).start()


@contextlib.contextmanager
def supervised(count: int, target: Callable[..., object], *args: object) -> Iterator[None]:
    """Keeps `count` processes running, and on leaving asks them to stop and waits for them."""

    def start() -> BaseProcess:
        process = SPAWN.Process(target=target, args=args)
        process.start()
        return process

    def replace_the_dead() -> None:
        while not leaving.wait(2):
            for i, process in enumerate(processes):
                if not process.is_alive():
                    # A clean exit follows a signal, which the whole group may have been sent.
                    if process.exitcode == 0 and leaving.wait(_SECONDS_TO_STOP):
                        return
                    log.warning("restarting a worker", extra={"exit_code": process.exitcode})
                    processes[i] = start()

    processes, leaving = [start() for _ in range(count)], threading.Event()
    supervisor = threading.Thread(target=replace_the_dead, name="supervisor", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        leaving.set()
        supervisor.join()
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(_SECONDS_TO_STOP)
            process.kill()
