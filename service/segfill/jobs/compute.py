"""The process that fits. It stays warm between fits, and is killed to stop one."""

import contextlib
import os
import signal
from multiprocessing.connection import Connection

import psutil

from segfill.jobs.processes import SPAWN, when_orphaned

Progress = tuple[float, str]
DONE = None
_NICENESS = 10  # A fit can wait for a core, and a request should not.


def _main(pipe: Connection) -> None:
    os.nice(_NICENESS)  # First, so that every thread inherits it.
    # A signal sent to the whole process group is for the worker to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    when_orphaned(lambda: os._exit(0))

    # Imported here, so that the worker can start this process before it pays for its own imports.
    import segfill_models
    from segfill import logs
    from segfill.jobs.execution import carry_out
    from segfill.services.context import Context

    logs.configure("warning")
    segfill_models.warm_up()
    with contextlib.suppress(EOFError, ConnectionError):  # The worker has gone.
        context = None
        while True:
            settings, attempt = pipe.recv()
            context = context or Context(settings)
            with logs.tagged(fit_id=attempt.fit_id):
                carry_out(context, attempt, lambda done, stage: pipe.send((float(done), stage)))
            pipe.send(DONE)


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
