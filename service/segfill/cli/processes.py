"""`segfill serve` and `segfill worker`. Each starts its children before its own slow imports."""

import logging
import os
import signal
import sys
import threading
from typing import Annotated, Any, NoReturn

import typer

from segfill.cli.options import DatabaseUrl, DataDir, load_settings, plain_errors

log = logging.getLogger(__name__)


def _run_worker(options: dict[str, Any]) -> NoReturn:
    from segfill.jobs.compute import ComputeProcess
    from segfill.jobs.processes import when_orphaned

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    when_orphaned(stop.set)
    compute, exit_code = ComputeProcess(), 1
    try:
        from segfill import logs
        from segfill.jobs.worker import work
        from segfill.services.context import Context

        with plain_errors():
            settings = load_settings(options)
            logs.configure(settings.log_level)
            work(Context(settings), compute, stop)
        exit_code = 0
    except typer.Exit:
        pass
    except Exception as error:
        log.error("the worker failed", exc_info=error)
    compute.kill()
    os._exit(exit_code)  # A normal exit would wait for the job that was handed back.


def worker(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Run one more worker. On Postgres it needs only the database's URL."""
    _run_worker({"data_dir": data_dir, "database_url": database_url})


def serve(
    host: Annotated[
        str | None,
        typer.Option(
            envvar="SEGFILL_HOST",
            show_default="127.0.0.1",
            help="Address to listen on. Any but loopback needs an API key.",
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(envvar="SEGFILL_PORT", show_default="8000", help="Port to listen on."),
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    workers: Annotated[
        int | None,
        typer.Option(envvar="SEGFILL_WORKERS", show_default="1", help="Workers to run as well."),
    ] = None,
) -> None:
    """Migrate the database, then run the API and its workers."""
    from segfill import logs
    from segfill.jobs.processes import supervised

    # Uvicorn raises the signal again once it has stopped, and the workers must still be seen out.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    storage = {"data_dir": data_dir, "database_url": database_url}
    with plain_errors():
        settings = load_settings({"host": host, "port": port, "workers": workers, **storage})
        logs.configure(settings.log_level)
        with supervised(settings.workers, _run_worker, storage):
            from segfill.api.server import run

            run(settings)
