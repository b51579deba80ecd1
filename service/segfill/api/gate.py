"""The middleware around every request: id, guards, errors, the access log and metrics."""

import asyncio
import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from segfill import logs
from segfill.abandonment import AbandonedError
from segfill.api import errors, guards
from segfill.api.metrics import Metrics
from segfill.panics import panics_as_errors
from segfill.services.access import Keyring
from segfill.settings import Settings

log = logging.getLogger(__name__)

_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_CLIENT_LEFT = 499


class Gate:
    def __init__(
        self, app: ASGIApp, keyring: Keyring, metrics: Metrics, settings: Settings
    ) -> None:
        self._app, self._keyring, self._metrics = app, keyring, metrics
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, started, status = Headers(scope=scope), time.perf_counter(), None
        offered = headers.get("x-request-id", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)

        async def send_tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            try:
                async with asyncio.timeout(self._settings.stall_seconds):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None  # It has stopped reading.

        with logs.tagged(request_id=request_id):
            try:
                scope["client_identity"] = await guards.identify(scope, headers, self._keyring)
                receive = guards.within_limits(scope, headers, receive, self._settings)
                with panics_as_errors():
                    await self._app(scope, receive, send_tagged)
            except (ClientDisconnect, AbandonedError):
                pass
            except Exception as error:
                if status is not None:
                    raise  # Too late for a problem document; the server cuts the reply short.
                await errors.render(error, scope["method"])(scope, receive, send_tagged)
            finally:
                self._record(scope, status or _CLIENT_LEFT, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Names the route and not the URL, whose query may hold cell values."""
        route = getattr(scope.get("route"), "path", "none")
        self._metrics.observe(scope["method"], route, status, seconds)
        facts = {"method": scope["method"], "route": route, "status": status}
        if fit_id := scope.get("path_params", {}).get("fit_id"):
            facts["fit_id"] = fit_id
        level = logging.DEBUG if route.startswith(("/health", "/metrics")) else logging.INFO
        log.log(level, "request", extra={**facts, "seconds": round(seconds, 4)})
