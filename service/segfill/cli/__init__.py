"""The `segfill` command. Commands import what they need when they run, so `--help` is quick."""

import atexit
import gc

import typer

from segfill.cli import keys, local, processes

app = typer.Typer(
    help="Recover missing labels in business tables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(local.fill)
app.command()(local.fit)
app.command()(local.spot_check)
app.command()(processes.serve)
app.command()(processes.worker)
app.add_typer(keys.app, name="keys")


def main() -> None:
    atexit.register(gc.freeze)  # Or Python spends a second searching the libraries for garbage.
    app()
