"""Prometheus metrics: this process's requests, and the queue as the database has it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeHistogramMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from segfill.services.context import Context
from segfill.store import fits, heartbeats
from segfill.store.schema import Status, now

_FIT_BUCKETS = ("0.25", "1", "5", "15", "60", "300", "1800", "+Inf")


def _recent_fits(durations: list[tuple[str, str, float]]) -> Metric:
    grouped = defaultdict(list)
    for kind, status, seconds in durations:
        grouped[kind, status].append(seconds)
    family = GaugeHistogramMetricFamily(
        "segfill_fit_seconds", "Fits that finished in the last hour.", labels=["kind", "status"]
    )
    for labels, times in grouped.items():
        buckets = [(bound, sum(t <= float(bound) for t in times)) for bound in _FIT_BUCKETS]
        family.add_metric(labels, buckets, sum(times))
    return family


class _QueueCollector(Collector):
    def __init__(self, context: Context) -> None:
        self._context = context

    def collect(self) -> Iterator[Metric]:
        up = "segfill_database_up", "Whether the database answers."
        try:
            with self._context.database.read() as session:
                queued, oldest = fits.backlog(session, Status.QUEUED)
                running, _ = fits.backlog(session, Status.RUNNING)
                workers = heartbeats.count_live(session, self._context.settings.dead_after_seconds)
                durations = fits.durations(session, now() - timedelta(hours=1))
        except SQLAlchemyError:
            yield GaugeMetricFamily(*up, 0)
            return
        age = (now() - oldest).total_seconds() if oldest else 0
        yield GaugeMetricFamily(*up, 1)
        yield GaugeMetricFamily("segfill_fits_queued", "Fits waiting for a worker.", queued)
        yield GaugeMetricFamily("segfill_fits_running", "Fits that a worker has taken.", running)
        yield GaugeMetricFamily("segfill_queue_age_seconds", "Age of the oldest waiting fit.", age)
        yield GaugeMetricFamily("segfill_workers", "Workers with a recent heartbeat.", workers)
        yield _recent_fits(durations)


class Metrics:
    def __init__(self, context: Context) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_QueueCollector(context))
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "segfill_requests", "Requests served.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "segfill_request_seconds", "Time to serve a request.", ["route"], registry=registry
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(route).observe(seconds)
