"""The arguments that several commands share, and what they lead to."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.clock import Clock
from orchestrator.errors import NotFound
from orchestrator.home.paths import Home

if TYPE_CHECKING:
    from orchestrator.host import Records


def home_of(context: typer.Context) -> Home:
    """Every command gets its home here, so none touches one from a newer Torpor."""
    from orchestrator.formats import require_known

    require_known(home := _located(context))
    return home


def _located(context: typer.Context) -> Home:
    given = context.find_root().params.get("home")
    return Home.locate(Path(given) if given else None)


def open_records(context: typer.Context, name: str) -> "Records":
    from orchestrator.host import Records

    home = home_of(context)
    try:
        return Records(home.creature(name), Clock())
    except NotFound:
        others = [v for given in context.params.values() for v in _words(given)]
        if meant := next((known for known in home.names() if known in others), None):
            raise NotFound(
                f"There is no creature named {name}. The creature comes first: "
                f"{context.command_path} {meant} …"
            ) from None
        raise


def _words(given: object) -> Sequence[object]:
    return given if isinstance(given, list | tuple) else [given]


def _names(context: typer.Context, incomplete: str) -> list[str]:
    return [name for name in _located(context).names() if name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(help="The creature.", autocompletion=_names)]
AnyName = Annotated[str | None, typer.Argument(help="One creature.", autocompletion=_names)]
ProposalId = Annotated[str, typer.Argument(metavar="ID", help="The proposal, such as p1.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Keep following, until Ctrl-C.")]
Last = Annotated[
    int | None, typer.Option("--last", "-n", min=0, metavar="N", help="Only the last N.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
