"""Commands that give a creature a git repository, and that show and take its work."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.arguments import Json, Name, creature_of
from orchestrator.cli.help import Listing
from orchestrator.cli.terminal import emit, output, progress, say, warn
from orchestrator.cli.typed_input import read_secret

commands = typer.Typer()
repo = typer.Typer(cls=Listing, no_args_is_help=True, help="Give a creature a git repository.")
commands.add_typer(repo, name="repo")


@repo.command("set")
def set_(
    context: typer.Context,
    name: Name,
    url: Annotated[str, typer.Argument(metavar="URL", help="A path, or an https or ssh address.")],
    branch: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where its work starts. Default: upstream's own."),
    ] = None,
    token: Annotated[
        bool, typer.Option("--token", help="Read a token from a prompt or from standard input.")
    ] = False,
    secret: Annotated[
        str | None, typer.Option(metavar="KEY", help="The secret that holds the token.")
    ] = None,
    username: Annotated[
        str | None, typer.Option(metavar="NAME", help="The token's user, if the server needs one.")
    ] = None,
    folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="Its checkout, if not the whole workspace.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Name the upstream that is fetched for it at each wake, and fetch it now."""
    from orchestrator.cli.show.repository import show_upstream

    state = creature_of(context, name).repository.set(
        url,
        branch=branch,
        token=partial(read_secret, "The token") if token else None,
        secret=secret,
        username=username,
        folder=folder,
        progress=progress,
        on_warning=warn,
    )
    output(state, as_json, lambda state: show_upstream(name, state))


@repo.command()
def show(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show its upstream, and how the fetches stand."""
    from orchestrator.cli.show.repository import show_upstream

    state = creature_of(context, name).repository.state()
    output(state, as_json, lambda state: show_upstream(name, state))


@repo.command()
def fetch(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Fetch upstream for it now."""
    news = creature_of(context, name).repository.fetch(progress=progress)
    if as_json:
        emit({"news": news})
    else:
        say(news or "Upstream has nothing new.")


@repo.command()
def unset(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Stop fetching, and delete the token. Its checkout stays."""
    repository = creature_of(context, name).repository
    repository.unset()
    output(repository.state(), as_json, lambda _: say(f"Nothing is fetched for {name} any more."))


@commands.command()
def diff(
    context: typer.Context,
    name: Name,
    branch: Annotated[str | None, typer.Argument(help="Only this branch.")] = None,
    stat: Annotated[bool, typer.Option("--stat", help="List the files, without patches.")] = False,
    as_json: Json = False,
) -> None:
    """Show its commits that upstream lacks, and its uncommitted changes."""
    from orchestrator.cli.show.repository import show_work

    work = creature_of(context, name).repository.diff(branch, patches=not stat, progress=progress)
    output(work, as_json, lambda work: show_work(name, work))


@commands.command()
def pull(
    context: typer.Context,
    name: Name,
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Your repository. Default: here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Bring its branches into your repository as torpor/NAME/*, touching none of your files."""
    from orchestrator.cli.show.repository import show_pulled

    pulled = creature_of(context, name).repository.pull(folder, progress=progress)
    output(pulled, as_json, lambda pulled: show_pulled(name, pulled))
