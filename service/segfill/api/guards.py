"""What a request must satisfy before any route sees it."""

import asyncio
import re
import time

from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from segfill.errors import ForbiddenError, MalformedError
from segfill.services.access import LOCAL_CLIENT, Client, Keyring
from segfill.settings import Settings, is_loopback

_GUARDED = ("/v1/", "/metrics")
_HOST = re.compile(r"(?:\[(.+)]|([^:]+))(?::\d+)?")
_READING_POST = re.compile(r"/v1/((fits|models)/[^/]+/predictions|selection-correction)")
_TAKES_A_TABLE = re.compile(r"/v1/datasets(/[^/]+)?|.*/predictions")
_DOCUMENT_BYTES = 2**20
_SLOWEST_BYTES_A_SECOND = 2000


def _refuse_other_sites(headers: Headers) -> None:
    """With no key, a page in the user's browser must not reach the service, even by its DNS."""
    host = headers.get("host", "").lower()
    name = _HOST.fullmatch(host)
    if not (name and is_loopback(name[1] or name[2])):
        raise ForbiddenError("Without an API key the service answers only to a loopback host name.")
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}":
        raise ForbiddenError("Without an API key the service refuses requests from other sites.")


async def identify(scope: Scope, headers: Headers, keyring: Keyring) -> Client | None:
    """Who is calling. Pages and health checks are open, and have no client."""
    path = scope["path"]
    if "\0" in path or b"%00" in scope["query_string"]:
        raise MalformedError("The URL holds a NUL character.")
    guarded = path.startswith(_GUARDED)
    if guarded and keyring.is_stale:
        try:
            await keyring.refreshed()
        except SQLAlchemyError:
            if path != "/metrics":  # Which reports the outage, to the keys that were last known.
                raise
    if not keyring.keys_required:
        _refuse_other_sites(headers)
        return LOCAL_CLIENT
    if not guarded:
        return None
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    client = keyring.identify(secret.strip() if scheme.lower() == "bearer" else "")
    reads = scope["method"] in ("GET", "HEAD") or _READING_POST.fullmatch(path)
    if client.read_only and not reads:
        raise ForbiddenError("This API key is read-only.")
    return client


def within_limits(scope: Scope, headers: Headers, receive: Receive, settings: Settings) -> Receive:
    """Refuses a body that stalls, or is too large by its declared length or by what has arrived."""
    takes_a_table = _TAKES_A_TABLE.fullmatch(scope["path"])
    limit = settings.limits.upload_bytes if takes_a_table else _DOCUMENT_BYTES
    received, waited, is_complete = 0, 0.0, False

    def check(size: int) -> None:
        if size > limit:
            raise HTTPException(413, f"The body has more than {limit:,} bytes, which is the limit.")

    async def receive_within_limits() -> Message:
        nonlocal received, waited, is_complete
        if is_complete:
            return await receive()
        started = time.monotonic()
        try:
            async with asyncio.timeout(settings.stall_seconds - waited):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, "The body stopped arriving. Send it again.") from None
        size, is_complete = len(message.get("body", b"")), not message.get("more_body")
        # Bytes buy back time, so that a trickle cannot keep a request alive.
        waited = max(waited + time.monotonic() - started - size / _SLOWEST_BYTES_A_SECOND, 0)
        received += size
        check(received)
        return message

    check(int(headers.get("content-length", 0)))
    return receive_within_limits
