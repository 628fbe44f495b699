"""The command that mends a damaged home."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Yes, torpor_of
from orchestrator.cli.terminal import confirm, emit, progress, say

if TYPE_CHECKING:
    from orchestrator.repair.run import Repair

commands = typer.Typer()


@commands.command()
def repair(
    context: typer.Context,
    name: AnyName = None,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would do.")] = False,
    as_json: Json = False,
) -> None:
    """Mend damaged files, keep the old ones, and say what is lost. Asks first.

    Exits with 1 if something is beyond repair.
    """
    home = torpor_of(context)
    repairs = home.repair(name, dry_run=True)
    asks = bool(repairs) and not (yes or dry_run)
    if asks or not as_json:
        _show_plan(repairs, stderr=as_json)
    if asks:
        confirm("Repair this? The damaged files are kept.")
    if repairs and not dry_run:
        repairs = home.repair(name, progress=progress)
        if not as_json:
            _show_outcome(repairs)
    if as_json:
        emit(repairs)
    if not dry_run and not all(each.done for each in repairs):
        raise typer.Exit(1)


def _show_plan(repairs: list["Repair"], *, stderr: bool) -> None:
    if not repairs:
        say("Nothing is damaged.", stderr=stderr)
    for each in repairs:
        say((each.problem, "bold"), stderr=stderr)
        say(f"  The repair: {each.action}", stderr=stderr)


def _show_outcome(repairs: list["Repair"]) -> None:
    say()
    for each in repairs:
        if each.done:
            say(("Mended ", "green"), each.file)
            say(f"  Lost: {each.lost or 'Nothing.'}")
        else:
            say(("Could not mend ", "bold red"), each.file)
            say(f"  {each.problem} {each.action}")
    for folder in dict.fromkeys(each.kept_in for each in repairs if each.kept_in):
        say(f"The damaged files are in {folder}")
