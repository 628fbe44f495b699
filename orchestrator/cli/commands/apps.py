"""Commands for the app that a creature keeps running between wakes."""

import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.show.apps import show_app
from orchestrator.cli.terminal import emit, progress, say
from orchestrator.errors import TorporError

if TYPE_CHECKING:
    from orchestrator.home.app_files import AppStatus

commands = typer.Typer()
app = typer.Typer(
    cls=Listing, no_args_is_help=True, help="Let a creature keep a site or a service running."
)
commands.add_typer(app, name="app")
_LINES_AFTER_A_FAILURE = 10


def _show(name: str, status: "AppStatus", as_json: bool) -> None:
    if as_json:
        emit(status)
    else:
        show_app(name, status)


@app.command()
def grant(
    context: typer.Context,
    name: Name,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65_535, metavar="P", help="On 127.0.0.1. Default: from 8700 up."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Let a creature keep one command running between wakes.

    It runs in a sandbox of its own, with the creature's workspace, limits, network and secrets.
    """
    _show(name, creature_of(context, name).app.grant(port=port), as_json)


@app.command()
def revoke(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Stop the app, and take the grant back."""
    _show(name, creature_of(context, name).app.revoke(), as_json)


@app.command()
def start(
    context: typer.Context,
    name: Name,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND…]",
            help="One quoted line for bash, or a program and its arguments. Default: the last.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Run a command as the app, or restart the last one.

    It should serve HTTP on $PORT, which is 8000 inside its sandbox.
    """
    actions = creature_of(context, name).app
    line = None
    if command:
        line = command[0] if len(command) == 1 else shlex.join(command)
    status = actions.start(line)
    _show(name, status, as_json)
    if status.state == "restarting" and not as_json:
        for logged in actions.logs(lines=_LINES_AFTER_A_FAILURE):
            say((logged, "dim"))
    if status.state in ("restarting", "blocked"):
        raise TorporError(f"The app did not come up. It is retried until: torpor app stop {name}")


@app.command()
def stop(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Stop the app until you start or grant it again."""
    _show(name, creature_of(context, name).app.stop(), as_json)


@app.command()
def status(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show what is running now, or why nothing is."""
    _show(name, creature_of(context, name).app.status(), as_json)


@app.command()
def logs(
    context: typer.Context,
    name: Name,
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=1, metavar="N", help="How many of the last.")
    ] = 100,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: Json = False,
) -> None:
    """Show the app's output, with each start and end."""
    actions = creature_of(context, name).app
    if follow:
        show = emit if as_json else say
        with suppress(KeyboardInterrupt):
            for line in actions.follow_logs(lines=lines):
                show(line)
        return
    logged = actions.logs(lines=lines)
    if as_json:
        emit(logged)
        return
    for line in logged:
        say(line)
    if not logged:
        progress(f"The log is empty. {actions.status().detail}")
