"""Sees one fit through: hands it to the compute process, and watches its limits."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import SQLAlchemyError

from segfill.errors import Problem
from segfill.jobs.compute import DONE, ComputeProcess, Progress
from segfill.problems import problem_for
from segfill.services.context import Context
from segfill.services.fitting import attempts
from segfill.services.fitting.attempts import Attempt
from segfill.store.database import outlasting_outages

log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2


class FitRunner:
    def __init__(self, context: Context, compute: ComputeProcess) -> None:
        self._settings, self._database = context.settings, context.database
        self._compute = compute
        self._attempt: Attempt | None = None
        self._handling_compute = threading.Lock()

    def run(self, fit_id: str, still_ours: Callable[[], bool]) -> None:
        """Returns once the fit is finished or deleted, or its job has gone to another worker."""
        if not self._compute.is_alive():
            self._replace_compute()
        cause = "its worker was lost"
        while attempt := outlasting_outages(lambda: attempts.begin(self._database, fit_id)):
            if attempt.number > self._settings.fit_attempts:
                log.warning("giving up on the fit")
                outlasting_outages(
                    functools.partial(attempts.give_up, self._database, attempt, cause)
                )
                return
            self._attempt, started = attempt, time.monotonic()
            log.info("fit started", extra={"attempt": attempt.number})
            try:
                if self._supervise(attempt):
                    log.info("fit ended", extra={"seconds": round(time.monotonic() - started, 3)})
                    self._recycle_if_worn()
                    return
                self._replace_compute()
            except (EOFError, ConnectionError):
                code = self._replace_compute()
                log.warning("compute process died", extra={"exit_code": code})
                cause = f"its process ended with code {code}, most likely for lack of memory"
            except Exception as error:
                self._fail(attempt, problem_for(error))  # Or it would stay `running` for ever.
            if not still_ours():
                return

    def shut_down(self) -> None:
        """Stops for good, and hands back the fit in hand."""
        # Never released: the job must hang, and not complete, until this process has exited.
        self._handling_compute.acquire()
        self._compute.kill()
        if self._attempt is not None:
            attempts.hand_back(self._database, self._attempt)

    def _supervise(self, attempt: Attempt) -> bool:
        """Whether the compute process got to the end. If not, it has to be stopped."""
        pipe, deadline = self._compute.pipe, time.monotonic() + self._settings.fit_seconds
        pipe.send((self._settings, attempt))
        while True:
            progress: Progress | None = None
            next_look = time.monotonic() + _WATCH_SECONDS
            while (pause := next_look - time.monotonic()) > 0 and pipe.poll(pause):
                if (progress := pipe.recv()) is DONE:
                    return True
            if self._broke_a_limit(attempt, deadline):
                return False
            # The fit can go on while the database is away.
            with contextlib.suppress(SQLAlchemyError):
                if not attempts.is_wanted(self._database, attempt):
                    log.info("fit cancelled, deleted or taken over")
                    return False
                if progress is not None:
                    attempts.report_progress(self._database, attempt, *progress)

    def _broke_a_limit(self, attempt: Attempt, deadline: float) -> bool:
        settings = self._settings
        if time.monotonic() > deadline:
            limit = f"time limit of {settings.fit_seconds:g} seconds (SEGFILL_FIT_SECONDS)"
        elif self._compute.memory() > settings.fit_memory:
            limit = f"memory limit of {settings.fit_memory.human_readable()} (SEGFILL_FIT_MEMORY)"
        else:
            return False
        log.warning(f"the fit passed its {limit}")
        detail = f"The fit passed its {limit}. Use less data, or raise the limit."
        self._fail(attempt, Problem.of(422, detail))
        return True

    def _fail(self, attempt: Attempt, problem: Problem) -> None:
        with self._handling_compute:
            self._compute.kill()
        outlasting_outages(lambda: attempts.fail(self._database, attempt, problem))

    def _recycle_if_worn(self) -> None:
        """Compiled code and freed memory pile up in a process that lives long."""
        compute, settings = self._compute, self._settings
        compute.fits_done += 1
        if compute.fits_done >= settings.recycle_fits or compute.memory() > settings.recycle_memory:
            log.info("recycling the compute process", extra={"fits": compute.fits_done})
            self._replace_compute()

    def _replace_compute(self) -> int | None:
        with self._handling_compute:
            return self._compute.replace()
