"""Commands for a creature's pull requests and its trusted reviewers."""

from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, near, say, table, warn

if TYPE_CHECKING:
    from orchestrator.actions.forge import ForgeState

commands = typer.Typer()
forge = typer.Typer(
    cls=Listing,
    no_args_is_help=True,
    help="Let a creature open pull requests on GitHub, Gitea or Forgejo.",
)
commands.add_typer(forge, name="forge")
Account = Annotated[str, typer.Argument(metavar="ACCOUNT", help="An account on the forge.")]
_PUSHES = {
    "ask": "Each push waits for you. To change that: torpor permission set {} push_branch allow",
    "allow": "It pushes without asking, unless a push changes what CI runs.",
    "deny": "It may not push. To change that: torpor permission set {} push_branch ask",
}


@forge.command("set")
def set_(
    context: typer.Context,
    name: Name,
    reviewer: Annotated[
        list[str] | None,
        typer.Option(metavar="ACCOUNT", help="Trust this account's comments. May be repeated."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option("--kind", metavar="KIND", help="github or gitea. Default: by the address."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Let it open pull requests on its upstream, with the token of `repo set`."""
    state = creature_of(context, name).forge.set(kind, reviewers=reviewer or (), on_warning=warn)
    _show(name, state, as_json)


@forge.command()
def show(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show its forge, its reviewers, and whether its pushes ask."""
    _show(name, creature_of(context, name).forge.state(), as_json)


@forge.command()
def pulls(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """List its open pull requests."""
    found = creature_of(context, name).forge.pull_requests()
    if as_json:
        emit(found)
    elif found:
        rows = [[f"#{p.number}", near(p.updated), f"{p.title}\n{p.url}"] for p in found]
        table(["ID", "CHANGED", "PULL REQUEST"], rows)
    else:
        say(f"{name} has no open pull request.")


@forge.command()
def trust(context: typer.Context, name: Name, account: Account, as_json: Json = False) -> None:
    """Add a reviewer, whose comments wake it and can become its lessons."""
    _show(name, creature_of(context, name).forge.trust(account), as_json)


@forge.command()
def distrust(context: typer.Context, name: Name, account: Account, as_json: Json = False) -> None:
    """Remove a reviewer."""
    _show(name, creature_of(context, name).forge.distrust(account), as_json)


@forge.command()
def unset(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Take away its pull request tools and its reviewers."""
    _show(name, creature_of(context, name).forge.unset(), as_json)


def _show(name: str, state: "ForgeState", as_json: bool) -> None:
    if as_json:
        emit(state)
    elif state.kind is None:
        say(f"{name} has no forge. To let it open pull requests: torpor forge set {name}")
    else:
        say(f"{name} can open pull requests on {state.url}, from the branches {state.branches}*.")
        say(_PUSHES[state.pushes].format(name))
        if state.reviewers:
            say(f"Trusted reviewers: {', '.join(state.reviewers)}.")
        else:
            say(f"It trusts no reviewer. To add one: torpor forge trust {name} ACCOUNT")
