"""Who may use the service."""

import asyncio
import time
from dataclasses import dataclass

from segfill.errors import StartupError, UnauthorizedError
from segfill.services.context import Context
from segfill.settings import is_loopback
from segfill.store import keys

_FRESH_SECONDS = 1


@dataclass(frozen=True)
class Client:
    id: str
    read_only: bool = False


LOCAL_CLIENT = Client("local")


class Keyring:
    """The keys, held in memory for a second so that most requests need no query."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._clients: dict[str, Client] = {}
        self._fresh_until = 0.0
        self._refreshing: asyncio.Task[None] | None = None
        self.keys_required = True

    @property
    def is_stale(self) -> bool:
        return time.monotonic() > self._fresh_until

    def refresh(self) -> None:
        settings = self._context.settings
        with self._context.database.read() as session:
            stored = keys.list_all(session)
        clients = {k.digest: Client(k.id, k.read_only) for k in stored if k.revoked_at is None}
        if settings.api_key is not None:
            clients[keys.digest(settings.api_key.get_secret_value())] = Client("environment")
        self._clients = clients
        # Revoked keys count, so that revoking the last one does not throw the service open.
        self.keys_required = bool(stored or clients) or not is_loopback(settings.host)
        self._fresh_until = time.monotonic() + _FRESH_SECONDS

    async def refreshed(self) -> None:
        """Requests that arrive together wait for one query."""
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(asyncio.to_thread(self.refresh))
        await asyncio.shield(self._refreshing)

    def refuse_open_binding(self) -> None:
        self.refresh()
        host = self._context.settings.host
        if not self._clients and not is_loopback(host):
            raise StartupError(
                f"Listening on {host} needs an API key. Run `segfill keys create NAME`, or set "
                "SEGFILL_API_KEY."
            )

    def identify(self, secret: str) -> Client:
        client = self._clients.get(keys.digest(secret))
        if client is None:
            raise UnauthorizedError("Send a valid API key as `Authorization: Bearer KEY`.")
        return client
