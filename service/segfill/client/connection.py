"""Requests to a server: retrying, paging and waiting."""

import itertools
import random
import secrets
import time
from collections.abc import Iterator
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from segfill.client.resources import Fit
from segfill.errors import FieldFault, Problem
from segfill.library.progress import reporting
from segfill_models.base import Progress

R = TypeVar("R", bound=BaseModel)

_NOT_NOW = {408, 429, 503}
_FROM_A_GATEWAY = {502, 504}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30


class ServerError(Exception):
    """A request that was refused, or a fit that failed. The message is the server's `detail`."""

    def __init__(self, status: int, detail: str, errors: list[FieldFault] | None = None) -> None:
        super().__init__(status, detail, errors)
        self.status, self.detail, self.errors = status, detail, errors or []

    def __str__(self) -> str:
        return self.detail


def _problem_in(reply: httpx.Response) -> Problem | None:
    try:
        return Problem.model_validate_json(reply.content)
    except ValueError:
        return None


def _refusal(reply: httpx.Response) -> ServerError:
    if problem := _problem_in(reply):
        return ServerError(problem.status, problem.detail, problem.errors)
    where = f" to {reply.headers['Location']}" if reply.has_redirect_location else ""
    said = f"{reply.url.host} answered {reply.status_code} {reply.reason_phrase}{where}."
    return ServerError(reply.status_code, said)


def _may_pass(reply: httpx.Response, repeatable: bool) -> bool:
    """A gateway's error leaves it open whether the request took effect."""
    if reply.status_code in _FROM_A_GATEWAY:
        return repeatable and _problem_in(reply) is None
    return reply.status_code in _NOT_NOW


def once() -> dict[str, str]:
    """The header with which a `POST` takes effect once, however often it has to be sent."""
    return {"Idempotency-Key": secrets.token_hex()}


class Connection:
    def __init__(self, http: httpx.Client, retries: int, progress: Progress | None) -> None:
        self.http, self._retries, self._progress = http, retries, progress
        self._has_answered = False

    def send(
        self, method: str, path: str, *, repeatable: bool = True, **request: Any
    ) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it surely had no effect."""
        if params := request.get("params"):
            request["params"] = {k: v for k, v in params.items() if v is not None}
        for attempt in itertools.count():
            pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)
            try:
                reply = self.http.request(method, path, **request)
            except httpx.TransportError as error:
                # A server that never answered more likely has another address than an outage.
                is_safe = self._has_answered if isinstance(error, _NEVER_SENT) else repeatable
                if attempt >= self._retries or not is_safe:
                    host = self.http.base_url.netloc.decode()
                    raise ConnectionError(f"No answer from {host}: {error}") from error
            else:
                self._has_answered = True
                if reply.is_success:
                    break
                if attempt >= self._retries or not _may_pass(reply, repeatable):
                    raise _refusal(reply)
                asked = reply.headers.get("Retry-After", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            time.sleep(pause)
        return reply

    def ask(self, shape: type[R], method: str, path: str, **request: Any) -> R:
        """As `send`, for a reply that is a document of this shape."""
        return shape.model_validate_json(self.send(method, path, **request).content)

    def create(self, shape: type[R], path: str, body: object = None) -> R:
        return self.ask(shape, "POST", path, json=body, headers=once())

    def read(self, shape: type[R], path: str, **params: object) -> R:
        return self.ask(shape, "GET", path, params=params)

    def each(self, shape: type[R], path: str, **params: object) -> Iterator[R]:
        """The items of a list, fetched a page at a time."""
        cursor = None
        while True:
            page = self.send("GET", path, params=params | {"cursor": cursor}).json()
            yield from map(shape.model_validate, page["items"])
            if (cursor := page["next"]) is None:
                return

    def wait(self, fit: Fit) -> Fit:
        """The fit once it has succeeded."""
        with reporting(self._progress) as report:
            while fit.finished_at is None:
                report(fit.progress, fit.stage or fit.status)
                fit = self.ask(Fit, "GET", f"fits/{fit.id}", headers={"Prefer": "wait=1"})
        if fit.error:
            raise ServerError(fit.error.status, fit.error.detail, fit.error.errors)
        if fit.status != "succeeded":
            raise ServerError(409, f"Fit {fit.id} was {fit.status}.")
        return fit
