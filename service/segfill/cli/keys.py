"""`segfill keys`: create, list and revoke API keys."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from segfill.cli.options import DatabaseUrl, DataDir, load_settings, plain_errors

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@contextlib.contextmanager
def _transaction(data_dir: Path | None, database_url: str | None) -> Iterator["Session"]:
    from segfill import logs
    from segfill.store.database import Database
    from segfill.store.migrate import migrate

    with plain_errors():
        logs.configure("warning")
        database = Database(load_settings({"data_dir": data_dir, "database_url": database_url}))
        migrate(database)
        with database.write() as session:
            yield session


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what the key is for.")] = "default",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Allow reading and predictions only.")
    ] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Print a new key, which cannot be shown again. From then on every request needs a key."""
    from segfill.store import keys

    with _transaction(data_dir, database_url) as session:
        secret = keys.create(session, name, read_only=read_only)
    typer.echo(secret)


@app.command("list")
def list_keys(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Show each key's id, date, access and name."""
    from segfill.store import keys

    with _transaction(data_dir, database_url) as session:
        for key in keys.list_all(session):
            access = "revoked" if key.revoked_at else "read-only" if key.read_only else "read-write"
            typer.echo(f"{key.id}  {key.created_at:%Y-%m-%d}  {access:10}  {key.name}")


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Revoke a key. Running servers refuse it within a second."""
    from segfill.store import keys

    with _transaction(data_dir, database_url) as session:
        keys.revoke(session, key_id)
