"""The arguments that several commands share, and what they lead to."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.errors import NotFound
from orchestrator.home.paths import Home

if TYPE_CHECKING:
    from orchestrator.actions.creature import Creature
    from orchestrator.actions.home import Torpor


def torpor_of(context: typer.Context) -> "Torpor":
    """Gives the home that the command was pointed at."""
    from orchestrator.actions.home import Torpor

    return Torpor(_given_home(context))


def creature_of(context: typer.Context, name: str) -> "Creature":
    """Gives the named creature. If another argument names one instead, the error says so."""
    home = torpor_of(context)
    try:
        return home.creature(name)
    except NotFound:
        others = [word for given in context.params.values() for word in _words(given)]
        meant = [known for known in home.names() if known in others]
        if not meant:
            raise
        raise NotFound(
            f"There is no creature named {name}. The creature comes first: "
            f"{context.command_path} {meant[0]} …"
        ) from None


def damage_behind(context: typer.Context, error: Exception, words: list[str]) -> Exception | None:
    """Gives the damage that explains a failed command, whose `words` may name its creature."""
    from orchestrator.actions import diagnosis

    home = Home.locate(_given_home(context))
    return diagnosis.damage_behind(error, home, [name for name in home.names() if name in words])


def _given_home(context: typer.Context) -> Path | None:
    given = context.find_root().params.get("home")
    return Path(given) if given else None


def _words(given: object) -> Sequence[object]:
    return given if isinstance(given, list | tuple) else [given]


def _names(context: typer.Context, incomplete: str) -> list[str]:
    names = Home.locate(_given_home(context)).names()
    return [name for name in names if name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(help="The creature.", autocompletion=_names)]
AnyName = Annotated[str | None, typer.Argument(help="One creature.", autocompletion=_names)]
ProposalId = Annotated[str, typer.Argument(metavar="ID", help="The proposal, such as p1.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Follow = Annotated[bool, typer.Option("--follow", "-f", help="Keep following, until Ctrl-C.")]
Last = Annotated[
    int | None, typer.Option("--last", "-n", min=0, metavar="N", help="Only the last N.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
