"""A real server on loopback and a client for it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil

T = TypeVar("T")

SEGFILL = Path(sys.executable).with_name("segfill")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def until(condition: Callable[[], T | None], seconds: float = 120) -> T:
    """Polls, ever less often, until the condition gives something true, and returns it."""
    started = time.monotonic()
    while not (outcome := condition()):
        if (waited := time.monotonic() - started) > seconds:
            raise TimeoutError(f"still not true after {seconds} s")
        time.sleep(min(0.02 + waited / 20, 0.2))
    return outcome


def environment(settings: Mapping[str, object]) -> dict[str, str]:
    """This process's environment with these `SEGFILL_*` variables, and no others."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SEGFILL_")}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each process would compile segfill anew.
    return inherited | {f"SEGFILL_{name.upper()}": str(value) for name, value in settings.items()}


@contextlib.contextmanager
def running(
    command: Sequence[object], variables: Mapping[str, str], log: Path
) -> Iterator[psutil.Popen]:
    """A process in a group of its own, all of which is gone afterwards."""
    with log.open("ab") as output:
        process = psutil.Popen(
            [str(word) for word in command],
            env=variables,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            process.terminate()
            process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


class Client(httpx.Client):
    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        """A request that must succeed."""
        reply = self.request(method, path, **options)
        if not reply.is_success:
            raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text[:500]}")
        return reply

    def read(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, params=params).json()

    def is_ready(self) -> bool:
        with contextlib.suppress(httpx.TransportError):
            return self.get("/health/ready").is_success
        return False

    def upload(self, content: bytes, **params: Any) -> str:
        return str(self.call("POST", "/v1/datasets", content=content, params=params).json()["id"])

    def submit(self, dataset_id: str, spec: Mapping[str, Any]) -> str:
        request = {"dataset_id": dataset_id, "spec": spec}
        return str(self.call("POST", "/v1/fits", json=request).json()["id"])

    def wait(self, fit_id: str, seconds: float = 600) -> Any:
        """The fit, once it has finished."""

        def finished() -> Any:
            fit = self.call("GET", f"/v1/fits/{fit_id}", headers={"Prefer": "wait=20"}).json()
            return fit if fit["finished_at"] else None

        return until(finished, seconds)

    def fit(self, dataset_id: str, spec: Mapping[str, Any]) -> str:
        """The id of a fit that has succeeded."""
        fit = self.wait(self.submit(dataset_id, spec))
        if fit["status"] != "succeeded":
            raise RuntimeError(f"the fit {fit['status']}: {fit['error']}")
        return str(fit["id"])


class Server(Client):
    """A client that also knows the process behind its URL."""

    process: psutil.Popen

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        self.settings = {"port": free_port(), "data_dir": folder / "data", **settings}
        self.log = folder / "log"
        url = f"http://127.0.0.1:{self.settings['port']}"
        super().__init__(base_url=url, timeout=120, trust_env=False)

    def worker(self, **settings: object) -> contextlib.AbstractContextManager[psutil.Popen]:
        return running([SEGFILL, "worker"], environment({**self.settings, **settings}), self.log)

    def begin(self, request: str, body: bytes = b"", length: int | None = None) -> socket.socket:
        """Sends a request such as `GET /`, or the start of one, and leaves the reply unread."""
        head = f"{request} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}"
        connection = socket.create_connection((self.base_url.host, self.base_url.port), 120)
        connection.sendall(f"{head}\r\n\r\n".encode())
        connection.sendall(body)
        return connection

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited: {self.log.read_text()[-2000:]}")
        return super().is_ready()


@contextlib.contextmanager
def serve(wrapper: Sequence[object] = (), **settings: object) -> Iterator[Server]:
    """Runs `segfill serve` with these settings, by default on a new SQLite database.

    `wrapper` is a command that ends by executing the rest of its arguments, such as `env`.
    """
    command = [*wrapper, SEGFILL, "serve"]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), settings) as server,
        running(command, environment(server.settings), server.log) as server.process,
    ):
        until(server.is_ready)
        yield server
