"""Health checks and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from segfill.api.errors import problems
from segfill.api.parameters import ContextDep
from segfill.api.resources import Resource
from segfill.store import heartbeats
from segfill.store.database import known_revision

router = APIRouter(tags=["operations"], responses=problems(400, 403, 422))


class Liveness(Resource):
    """The process answers."""

    status: Literal["live"] = "live"


class Readiness(Resource):
    """The database answers."""

    status: Literal["ready"] = "ready"
    workers: int
    """Workers with a recent heartbeat. With none, fits wait but predictions are still served."""


@router.get("/health/live", openapi_extra={"security": []})
async def check_liveness() -> Liveness:
    """Answers whenever the process runs."""
    return Liveness()


@router.get("/health/ready", responses=problems(503), openapi_extra={"security": []})
def check_readiness(context: ContextDep) -> Readiness:
    """Answers 200 if this process can use the database, and counts the live workers."""
    with context.database.read() as session:
        known_revision(session)
        return Readiness(
            workers=heartbeats.count_live(session, context.settings.dead_after_seconds)
        )


@router.get(
    "/metrics",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}, **problems(401)},
)
def get_metrics(request: Request) -> Response:
    """Requests, queue depth and age, fit durations and live workers, for Prometheus."""
    metrics = generate_latest(request.app.state.metrics.registry)
    return Response(metrics, media_type=CONTENT_TYPE_LATEST)
