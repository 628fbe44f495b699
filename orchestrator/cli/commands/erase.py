"""The command that erases a text from a creature."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Name, Yes, torpor_of
from orchestrator.cli.terminal import confirm, emit, progress, say
from orchestrator.cli.typed_input import read_secret
from orchestrator.errors import TorporError
from orchestrator.text import brief, count

if TYPE_CHECKING:
    from orchestrator.erasing.erase import Erasure

Text = Annotated[
    str | None,
    typer.Argument(
        help="Default: a hidden prompt or standard input, which stay out of a shell's history."
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what holds the text.")]


def erase(
    context: typer.Context,
    name: Name,
    text: Text = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Take a text, such as a leaked password, out of memory, history and journal for good."""
    memory = torpor_of(context).creature(name).memory
    if text is None or text == "-":
        text = _read_text(will_ask=not (yes or dry_run))
    if dry_run:
        _report(memory.preview_erase(text), as_json)
        return
    if not yes:
        found = memory.preview_erase(text)
        if not found.has_work:
            _report(found, as_json)
            return
        _show_places(found, stderr=True)
        confirm(f"Erase it from {name}? This cannot be undone.")
    _report(memory.erase(text, progress=progress), as_json)


def _read_text(will_ask: bool) -> str:
    if will_ask and not sys.stdin.isatty():
        raise TorporError(
            "With the text on standard input, nobody can be asked. Pass --dry-run or --yes."
        )
    return read_secret("The text to erase")


def _report(result: "Erasure", as_json: bool) -> None:
    if as_json:
        emit(result)
        return
    _show_places(result)
    say(("Copies that erasing does not reach:", "bold"))
    for note in result.remaining:
        say(f"  {note}")


def _show_places(found: "Erasure", stderr: bool = False) -> None:
    if not found.has_work:
        say(f"No record of {found.creature} holds that text.", stderr=stderr)
        return
    places = [f"the file {path}" for path in found.files]
    if found.git_objects:
        places.append(f"{count(found.git_objects, 'object')} of the git history")
    if found.events:
        labels = brief(", ".join(found.events), 100)
        places.append(f"{count(len(found.events), 'event')} of the journal: {labels}")
    if found.alerts:
        places.append(count(found.alerts, "alert"))
    if found.interrupted:
        places.append("what an interrupted erasure may have left")
    heading = (
        f"Erased from {found.creature}:" if found.erased else f"In {found.creature}, it is in:"
    )
    say((heading, "bold"), stderr=stderr)
    for place in places:
        say(f"  {place}", stderr=stderr)
