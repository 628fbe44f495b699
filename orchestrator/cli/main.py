"""The torpor command, put together from its subcommands.

Each command imports what it needs when it runs, which keeps --help and completion quick.
"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.cli.arguments import damage_behind
from orchestrator.cli.commands import (
    apps,
    archive,
    config,
    connect,
    conversation,
    creatures,
    daemon,
    decisions,
    exam,
    forge,
    genome,
    kubernetes,
    mcp,
    memory,
    pages,
    repair,
    repository,
    review,
    skills,
    status,
    triggers,
    workspace,
)
from orchestrator.cli.help import Listing


class _Commands(Listing):
    """Tells the operator of a damaged file, and not of the failure that followed from it."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        ctx.meta["words"] = list(args)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, typer.TyperException):
            raise
        except Exception as error:
            if damage := damage_behind(ctx, error, ctx.meta.get("words", [])):
                raise damage from error
            raise


app = typer.Typer(
    cls=_Commands,
    name="torpor",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (
    conversation,
    creatures,
    daemon,
    connect,
    workspace,
    repository,
    forge,
    triggers,
    apps,
    mcp,
    status,
    memory,
    pages,
    skills,
    decisions,
    review,
    genome,
    exam,
    config,
    kubernetes,
    repair,
    archive,
):
    app.add_typer(group.commands)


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


def run() -> None:
    app(_home_first(sys.argv[1:]), prog_name="torpor")
