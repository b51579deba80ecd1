"""Runs the API."""

import logging
import socket
import sys

import uvicorn

from segfill.api.app import create_app
from segfill.errors import StartupError
from segfill.services.access import Keyring
from segfill.services.context import Context
from segfill.settings import Settings
from segfill.store.migrate import migrate
from segfill_models.threads import one_blas_thread

log = logging.getLogger(__name__)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise StartupError(f"Cannot listen on {host}, port {port}: {error.strerror}") from None


def run(settings: Settings) -> None:
    context = Context(settings, cache_size=settings.cache_memory)
    migrate(context.database)
    keyring = Keyring(context)
    keyring.refuse_open_binding()
    config = uvicorn.Config(
        create_app(context, keyring),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than clients and proxies, or they meet a closing socket.
        timeout_graceful_shutdown=3,
    )
    # A light request takes the interpreter's lock dozens of times, and waits this long each time.
    sys.setswitchinterval(0.0005)
    listener = _listen(settings.host, settings.port)
    log.info(f"listening on http://{settings.host}:{settings.port}")
    with one_blas_thread:
        uvicorn.Server(config).run([listener])
