"""The sending side of the queue, which DBOS keeps in the service's own database."""

from datetime import datetime

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy.orm import Session

from segfill.store.database import Database

APPLICATION = "segfill"
VERSION = "1"
"""Constant across releases, since DBOS leaves a job to the version that it was made under."""

# Each names both a queue and the workflow that serves it.
FIT = "fit"
TICK = "tick"
ANNOUNCE = "announce"


def _options(name: str, job_id: str) -> EnqueueOptions:
    """DBOS ignores a second job with the same id, so adding one is safe to repeat."""
    return EnqueueOptions(
        queue_name=name, workflow_name=name, workflow_id=job_id, app_version=VERSION
    )


class JobQueue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def register_queues(self) -> None:
        # A commit wakes the fit queue at once; its own polling only picks up a backlog.
        self._client.register_queue(FIT, worker_concurrency=1, polling_interval_sec=0.1)
        self._client.register_queue(TICK, polling_interval_sec=0.5)
        self._client.register_queue(ANNOUNCE, polling_interval_sec=0.5)
        # A database of 0.1.0 holds a copy of each model's schedule, which DBOS would go on firing.
        for schedule in self._client.list_schedules():
            self._client.delete_schedule(schedule["schedule_name"])

    def add_fit(self, session: Session, fit_id: str) -> None:
        self._client.enqueue_in_transaction(session, _options(FIT, fit_id), fit_id)

    def add_announcement(self, session: Session, fit_id: str) -> None:
        options = _options(ANNOUNCE, f"announce-{fit_id}")
        self._client.enqueue_in_transaction(session, options, fit_id)

    def add_tick(self, model_name: str, due: datetime) -> None:
        """Does nothing while the model has a tick that is waiting or running."""
        options = EnqueueOptions(
            queue_name=TICK,
            workflow_name=TICK,
            app_version=VERSION,
            deduplication_id=model_name,
            duplication_policy="return-existing",
        )
        self._client.enqueue(options, due, model_name)
