"""The command's entry point: its subcommands, and how a failure is told.

Each command imports what it needs when it runs, which keeps --help and completion quick.
"""

import os
import signal
import sqlite3
import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import (
    configuring,
    equipping,
    evolving,
    living,
    moving,
    operating,
    reading,
    remembering,
    reviewing,
)
from orchestrator.cli.listing import Listing
from orchestrator.cli.terminal import complain
from orchestrator.errors import TorporError

app = typer.Typer(
    cls=Listing,
    name="torpor",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (living, operating, equipping, reading, remembering, reviewing, evolving, configuring):
    app.add_typer(group.commands)
app.add_typer(moving.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"torpor {version('torpor')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def torpor(
    home: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of the creatures. Also set by TORPOR_HOME."),
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Keep autonomous agents alive in sandboxes. New here? Try: torpor demo"""


def _home_first(arguments: list[str]) -> list[str]:
    """People put --home after the command as often as before it."""
    for at, argument in enumerate(arguments):
        if argument == "--":
            break
        if argument.startswith("--home=") or (argument == "--home" and at + 1 < len(arguments)):
            end = at + (2 if argument == "--home" else 1)
            return arguments[at:end] + arguments[:at] + arguments[end:]
    return arguments


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, signal.default_int_handler)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(_home_first(sys.argv[1:]), prog_name="torpor")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (TorporError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    except sqlite3.DatabaseError as error:
        complain(f"A database of the home cannot be used: {error}.")
        sys.exit(1)
