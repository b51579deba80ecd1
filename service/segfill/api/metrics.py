"""Prometheus metrics: this process's requests, and the deployment as the database has it."""

import threading
from collections.abc import Iterator
from datetime import timedelta
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from segfill.api.admission import Admission
from segfill.services.context import Context
from segfill.services.named_models.review import Outcome
from segfill.store import fits, heartbeats, models
from segfill.store.schema import Status, now


class _FitDurations:
    """Workers serve no metrics, so each scrape counts the fits that it is the first to see."""

    def __init__(self) -> None:
        self.histogram = Histogram(
            "segfill_fit_seconds",
            "Time that a fit ran for.",
            ["kind", "status"],
            buckets=(0.25, 1, 5, 15, 60, 300, 1800),
            registry=None,
        )
        self._counted: set[str] = set()
        self._lock = threading.Lock()

    def update(self, session: Session) -> None:
        with self._lock:
            recent = fits.durations(session, now() - timedelta(hours=1))
            for fit_id in recent.keys() - self._counted:
                kind, status, seconds = recent[fit_id]
                self.histogram.labels(kind, status).observe(seconds)
            self._counted = set(recent)


def _queue(session: Session, dead_after: float) -> Iterator[Metric]:
    queued, oldest = fits.backlog(session, Status.QUEUED)
    running, _ = fits.backlog(session, Status.RUNNING)
    age = (now() - oldest).total_seconds() if oldest else 0
    workers = heartbeats.count_live(session, dead_after)
    yield GaugeMetricFamily("segfill_fits_queued", "Fits waiting for a worker.", queued)
    yield GaugeMetricFamily("segfill_fits_running", "Fits that a worker has taken.", running)
    yield GaugeMetricFamily("segfill_queue_age_seconds", "Age of the oldest waiting fit.", age)
    yield GaugeMetricFamily("segfill_workers", "Workers with a recent heartbeat.", workers)


def _models(session: Session) -> Iterator[Metric]:
    last_success = GaugeMetricFamily(
        "segfill_model_last_success_timestamp_seconds",
        "When a refit last succeeded or found nothing new, or 0 if none has.",
        labels=["model"],
    )
    for name, moment in models.last_successes(session).items():
        last_success.add_metric([name], moment.timestamp() if moment else 0)
    yield last_success
    last_refit = GaugeMetricFamily(
        "segfill_model_last_refit",
        "1 for the way in which the latest refit ended, and 0 for the others.",
        labels=["model", "outcome"],
    )
    for name, last in models.last_outcomes(session).items():
        for outcome in get_args(Outcome):
            last_refit.add_metric([name, outcome], outcome == last)
    yield last_refit


class _DatabaseCollector(Collector):
    def __init__(self, context: Context) -> None:
        self._context, self._durations = context, _FitDurations()

    def collect(self) -> Iterator[Metric]:
        try:
            with self._context.database.read() as session:
                self._durations.update(session)
                found = [*_queue(session, self._context.settings.dead_after_seconds)]
                found += _models(session)
        except SQLAlchemyError:
            found = []
        yield GaugeMetricFamily("segfill_database_up", "Whether the database answers.", bool(found))
        yield from found
        yield from self._durations.histogram.collect()


class Metrics:
    def __init__(self, context: Context, admission: Admission) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_DatabaseCollector(context))
        ProcessCollector(registry=registry)
        Gauge(
            "segfill_heavy_share", "Share of the budget for heavy work in use.", registry=registry
        ).set_function(lambda: sum(admission.memory.shares))
        self._requests = Counter(
            "segfill_requests", "Requests served.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "segfill_request_seconds", "Time to serve a request.", ["route"], registry=registry
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
