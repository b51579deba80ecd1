"""The process that fits. It stays warm between fits, and is killed to stop one."""

import os
import signal
from multiprocessing.connection import Connection

import psutil

from segfill.jobs.processes import SPAWN, when_orphaned

Progress = tuple[float, str]
DONE = None


def _main(pipe: Connection) -> None:
    # A signal sent to the whole process group is for the worker to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(0))

    from segfill.jobs.execution import serve

    serve(pipe)


class ComputeProcess:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self.pipe, their_end = SPAWN.Pipe()
        self._process = SPAWN.Process(target=_main, args=(their_end,), name="compute")
        self._process.start()
        their_end.close()
        self.fits_done = 0

    def kill(self) -> int | None:
        """Returns the exit code, which is that of an earlier death if there was one."""
        self._process.kill()
        self._process.join()
        return self._process.exitcode

    def replace(self) -> int | None:
        code = self.kill()
        self.pipe.close()
        self._start()
        return code

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def memory(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0
