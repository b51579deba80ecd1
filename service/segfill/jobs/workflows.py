"""The three kinds of job. Each is safe to run again from its start."""

from datetime import datetime

from dbos import DBOS

from segfill import logs
from segfill.jobs.queue import ANNOUNCE, FIT, TICK
from segfill.jobs.runner import FitRunner
from segfill.services.context import Context
from segfill.services.named_models import refits, webhooks
from segfill.store.database import outlasting_outages

_WEBHOOK_ATTEMPTS = 12


def _still_ours(job_id: str) -> bool:
    job = DBOS.get_workflow_status(job_id)
    return job is not None and job.status == "PENDING" and job.executor_id == DBOS.executor_id


def register_workflows(context: Context, runner: FitRunner) -> None:
    """Attempts are counted on the fit, so DBOS's count, which restarts would spend, is off."""

    def announce_if_due(fit_id: str) -> None:
        if webhooks.is_due(context, fit_id):
            with context.database.write() as session:
                context.queue.add_announcement(session, fit_id)

    @DBOS.step()
    def run_fit(fit_id: str) -> None:
        with logs.tagged(fit_id=fit_id):
            runner.run(fit_id, lambda: _still_ours(fit_id))
            outlasting_outages(lambda: announce_if_due(fit_id))

    @DBOS.workflow(name=FIT, max_recovery_attempts=None)
    def fit(fit_id: str) -> None:
        run_fit(fit_id)

    @DBOS.step()
    def refit_if_due(scheduled_at: datetime, model_name: str) -> None:
        with logs.tagged(model=model_name):
            outlasting_outages(lambda: refits.run_scheduled(context, model_name, scheduled_at))

    @DBOS.workflow(name=TICK, max_recovery_attempts=None)
    def tick(scheduled_at: datetime, model_name: str) -> None:
        refit_if_due(scheduled_at, model_name)

    @DBOS.step(
        retries_allowed=True,
        durable_retries=True,
        max_attempts=_WEBHOOK_ATTEMPTS,
        interval_seconds=context.settings.webhook_retry_seconds,
        backoff_rate=3,
        max_interval_seconds=12 * 3600,
    )
    def deliver(fit_id: str) -> None:
        webhooks.deliver(context, fit_id)

    @DBOS.workflow(name=ANNOUNCE, max_recovery_attempts=None)
    def announce(fit_id: str) -> None:
        deliver(fit_id)
