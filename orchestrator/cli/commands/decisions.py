"""Commands for what waits for the operator, and for which tools must ask first."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import AnyName, Json, Name, creature_of, torpor_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import ask, emit, output, paged, progress, say
from orchestrator.cli.typed_input import TakesFreeText

if TYPE_CHECKING:
    from orchestrator.decisions.decision import Decision

commands = typer.Typer()
permission = typer.Typer(
    cls=Listing, no_args_is_help=True, help="Choose which tools may act freely, must ask, or not."
)
commands.add_typer(permission, name="permission")
PermissionName = Annotated[
    str, typer.Argument(metavar="PERMISSION", help="Its name, or a pattern such as 'http:*:POST'.")
]


@commands.command()
def decisions(context: typer.Context, name: AnyName = None, as_json: Json = False) -> None:
    """List all that waits for you: questions, tool calls, proposals and held memory."""
    from orchestrator.cli.show.decisions import show_decisions

    output(torpor_of(context).decisions(name), as_json, show_decisions)


@commands.command(cls=TakesFreeText)
def decide(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="From `torpor decisions`.")],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CHOICE]", help="Such as approve or dismiss, or a question's answer."
        ),
    ] = None,
    why: Annotated[
        str, typer.Option(metavar="TEXT", help="Your reason. The creature or the Creator reads it.")
    ] = "",
    as_json: Json = False,
) -> None:
    """Decide on one thing that waits. Without a choice, it shows the whole of it and asks.

    With --json and no choice, it only shows.
    """
    from orchestrator.cli.show.decisions import show_result

    home = torpor_of(context)
    choice = " ".join(words or [])
    if not choice:
        decision = home.decision(id)
        if as_json:
            emit(decision)
            return
        choice, why = _show_and_ask(decision, why)
        if not choice:
            say(f"Left waiting. Later: torpor decide {id} CHOICE")
            return
    output(home.decide(id, choice, text=why, progress=progress), as_json, show_result)


def _show_and_ask(decision: "Decision", why: str) -> tuple[str, str]:
    """Gives the operator's choice and reason. The choice is empty if they leave it for later."""
    from orchestrator.cli.show.decisions import show_decision

    with paged():
        show_decision(decision)
    if decision.free_text:
        return ask("Your answer, or dismiss to give none, or nothing to leave it:") or "", why
    keys = ", ".join(choice.key for choice in decision.choices)
    while typed := ask(f"{keys}, or nothing to leave it:"):
        meant = [choice for choice in decision.choices if choice.key.startswith(typed.lower())]
        if len(meant) != 1:
            continue
        is_the_first = meant[0] == decision.choices[0]  # Nobody needs a reason for a yes.
        if not (why or is_the_first or meant[0].text == "none"):
            why = ask("Why?") or ""
        return meant[0].key, why
    return "", why


@permission.command("list")
def list_(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List the permissions of a creature's tools that act outside its sandbox."""
    from orchestrator.cli.show.decisions import show_permissions

    rows = creature_of(context, name).permissions.all()
    if rows or as_json:
        output(rows, as_json, show_permissions)
    else:
        say(f"{name} has no tool that acts outside its sandbox. `torpor secret set` can add one.")


@permission.command("set")
def set_(
    context: typer.Context,
    name: Name,
    key: PermissionName,
    value: Annotated[str, typer.Argument(metavar="allow|ask|deny", help="The new value.")],
    as_json: Json = False,
) -> None:
    """Let a tool act freely, make it ask first, or deny it. It holds from the next call on."""
    from orchestrator.cli.show.decisions import show_permissions

    output(creature_of(context, name).permissions.set(key, value), as_json, show_permissions)


@permission.command()
def unset(context: typer.Context, name: Name, key: PermissionName, as_json: Json = False) -> None:
    """Take a permission back to the home's value, or to its default."""
    from orchestrator.cli.show.decisions import show_permissions

    output(creature_of(context, name).permissions.unset(key), as_json, show_permissions)
