"""A worker: takes jobs from the queue until it is told to stop."""

import logging
import os
import socket
import threading

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer
from sqlalchemy.exc import SQLAlchemyError

from segfill.jobs.compute import ComputeProcess
from segfill.jobs.queue import APPLICATION, FIT, VERSION
from segfill.jobs.runner import FitRunner
from segfill.jobs.upkeep import Upkeep
from segfill.jobs.workflows import register_workflows
from segfill.services.context import Context
from segfill.store.commits import watch_commits
from segfill.store.database import NewerDatabaseError
from segfill.store.migrate import migrate
from segfill.store.schema import new_id

log = logging.getLogger(__name__)


def _launch_queue(context: Context, runner: FitRunner, worker_id: str) -> None:
    config = DBOSConfig(
        name=APPLICATION,
        application_version=VERSION,
        executor_id=worker_id,
        system_database_url=context.database.url_with_password,
        serializer=DBOSPortableJSONSerializer(),
        run_migrations=False,
        sys_db_pool_size=5,
        log_level="WARNING",
    )
    DBOS(config=config)
    register_workflows(context, runner)
    context.queue.register_queues()  # Before the launch, which otherwise finds them a second late.
    DBOS.launch()


def work(context: Context, compute: ComputeProcess, stop: threading.Event) -> None:
    """The caller must end the process afterwards, since the job in hand is left hanging."""
    settings, worker_id = context.settings, f"{socket.gethostname()}-{os.getpid()}-{new_id()[-6:]}"
    migrate(context.database)
    runner, upkeep = FitRunner(context, compute), Upkeep(context, worker_id)
    upkeep.beat()
    _launch_queue(context, runner, worker_id)
    watch_commits(context.database, settings.poll_seconds, lambda: DBOS.wake_queue(FIT), stop)
    upkeep.start_chores(stop)
    log.info("worker started", extra={"worker_id": worker_id})
    try:
        while not stop.wait(settings.heartbeat_seconds):
            try:
                upkeep.beat()
            except NewerDatabaseError:
                raise
            except SQLAlchemyError as error:
                log.warning("missed a heartbeat", exc_info=error)
    finally:
        try:
            runner.shut_down()
            upkeep.sign_off()
        except SQLAlchemyError as error:
            log.warning("could not sign off; the others will notice the silence", exc_info=error)
        log.info("worker stopped", extra={"worker_id": worker_id})
