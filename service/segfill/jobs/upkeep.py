"""What every worker does on each heartbeat. All of it is safe to do several times at once."""

import logging
import threading
import time
from datetime import timedelta

from dbos import DBOS

from segfill.services.context import Context
from segfill.store import heartbeats, idempotency, models
from segfill.store.schema import now

log = logging.getLogger(__name__)

_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Upkeep:
    def __init__(self, context: Context, worker_id: str) -> None:
        self._context, self._settings, self._worker_id = context, context.settings, worker_id
        self._last_beat = self._steady_since = self._next_pruning = time.monotonic()

    def beat(self) -> None:
        dead_after = self._settings.dead_after_seconds
        with self._context.database.write() as session:
            heartbeats.beat(session, self._worker_id)
            moment = time.monotonic()
            if moment - self._last_beat > dead_after / 2:
                self._steady_since = moment
            # After an outage everyone looks dead, so give the others two beats to speak up.
            if moment - self._steady_since >= 2 * self._settings.heartbeat_seconds:
                heartbeats.remove_silent(session, dead_after)
        self._last_beat = moment

    def sign_off(self) -> None:
        """Lets the next worker take this one's jobs without waiting for it to look dead."""
        with self._context.database.write() as session:
            heartbeats.remove(session, self._worker_id)

    def start_chores(self, stop: threading.Event) -> None:
        """In a thread of their own, since DBOS blocks them for as long as the database is away."""
        threading.Thread(target=self._do_chores, args=(stop,), name="chores", daemon=True).start()

    def _do_chores(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._requeue_abandoned_jobs()
                self._tick_due_models()
                if time.monotonic() >= self._next_pruning:
                    self._prune_history()
            except Exception as error:
                log.warning("could not finish the chores", exc_info=error)
            stop.wait(self._settings.heartbeat_seconds)

    def _requeue_abandoned_jobs(self) -> None:
        # Jobs first: a worker registers before it takes one, so a new worker is never missed.
        jobs = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with self._context.database.read() as session:
            living = heartbeats.registered(session) | {self._worker_id}
        if gone := {job.executor_id for job in jobs if job.executor_id} - living:
            for job in DBOS.recover_workflows(list(gone)):
                log.warning("requeued an abandoned job", extra={"job_id": job.workflow_id})

    def _tick_due_models(self) -> None:
        """This is the whole scheduler. However long a model is overdue, it gets one run."""
        with self._context.database.read() as session:
            due_models = models.due_before(session, now())
        for name, due in due_models:
            self._context.queue.add_tick(name, due)

    def _prune_history(self) -> None:
        age = self._settings.history_seconds
        cutoff = (now() - timedelta(seconds=age)).isoformat()
        while old := DBOS.list_workflows(
            status=_FINISHED,
            completed_before=cutoff,
            limit=500,
            load_input=False,
            load_output=False,
        ):
            DBOS.delete_workflows([job.workflow_id for job in old])
        with self._context.database.write() as session:
            idempotency.forget_expired(session)
        self._next_pruning = time.monotonic() + age / 24
