"""Options that several commands share, and the step from options to a running context."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from segfill.settings import Settings

DataDir = Annotated[
    Path | None,
    typer.Option(
        envvar="SEGFILL_DATA_DIR",
        show_default="segfill-data",
        help="Folder of the SQLite database.",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        envvar="SEGFILL_DATABASE_URL",
        help="Use this database instead, such as postgresql://USER:PASSWORD@HOST/NAME.",
    ),
]


def load_settings(options: Mapping[str, Any]) -> "Settings":
    """The environment's settings, overridden by the options that were given."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from segfill.errors import StartupError
    from segfill.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except SettingsError as error:
        raise StartupError(str(error)) from None
    except ValidationError as error:
        faults = [
            f"SEGFILL_{'__'.join(map(str, fault['loc'])).upper()}: {fault['msg']}."
            for fault in error.errors()
        ]
        raise StartupError(" ".join(faults)) from None


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Ends the command with one line, not a traceback, when the fault is the operator's."""
    from segfill.errors import ServiceError, StartupError

    try:
        yield
    except (StartupError, ServiceError, OSError) as error:
        typer.echo(f"segfill: {error}", err=True)
        raise typer.Exit(1) from None
