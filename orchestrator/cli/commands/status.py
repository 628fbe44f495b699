"""Commands that show what creatures are doing, have done, and remember."""

from typing import Annotated

import typer

from orchestrator.cli.arguments import AnyName, Follow, Json, Last, Name, creature_of, torpor_of
from orchestrator.cli.terminal import emit, output, progress, say, warn, warn_if

commands = typer.Typer()


@commands.command()
def ls(context: typer.Context, as_json: Json = False) -> None:
    """List the creatures."""
    from orchestrator.cli.show.status import NOT_UP, show_summaries

    home = torpor_of(context)
    summaries = home.summaries()
    if as_json:
        emit(summaries)
        return
    show_summaries(summaries)
    if any(summary.next_wake for summary in summaries) and not home.daemon.is_up():
        warn(NOT_UP)
    warn_if(home.budget_warning())


@commands.command()
def status(context: typer.Context, name: Name, as_json: Json = False) -> None:
    """Show one creature's state, and what needs your attention."""
    from orchestrator.cli.show.status import show_status

    output(creature_of(context, name).status(), as_json, show_status)


@commands.command()
def logs(
    context: typer.Context,
    name: Name,
    follow: Follow = False,
    last: Last = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long output.")] = False,
    as_json: Json = False,
) -> None:
    """Show the journal: every thought, command and result."""
    from orchestrator.cli.show.events import Feed

    creature = creature_of(context, name)
    if follow and last is None:
        last = 50
    feed = Feed(creature.paths, as_json, full=full, live=False)
    for event in creature.journal.stream(last=last, follow=follow):
        feed.show(event)
    feed.finish()


@commands.command()
def dreams(
    context: typer.Context,
    name: Name,
    follow: Follow = False,
    last: Last = None,
    as_json: Json = False,
) -> None:
    """Show each dream: what was checked, kept and refused."""
    from orchestrator.cli.show.dreams import show_dream, show_dreaming
    from orchestrator.journal.events import Event

    creature = creature_of(context, name)
    if follow and not as_json:
        progress(f"Following the dreams of {name}. Ctrl-C stops.")
    shown = False
    for news in creature.dreams.stream(last=last, follow=follow):
        if not isinstance(news, Event):
            output(news, as_json, show_dream)
            shown = True
        elif not as_json:
            show_dreaming(news)
    if not (shown or as_json):
        say(f"No dreams yet. One follows each wake in which {name} does something.")


@commands.command()
def cost(
    context: typer.Context,
    name: AnyName = None,
    days: Annotated[int, typer.Option(min=1, max=3660, metavar="N", help="How far back.")] = 30,
    as_json: Json = False,
) -> None:
    """Show spending by creature, day and phase."""
    from orchestrator.cli.show.spending_and_digest import show_spending

    home = torpor_of(context)
    output(home.cost(days=days, creature=name), as_json, show_spending)
    warn_if(home.budget_warning())


@commands.command()
def digest(
    context: typer.Context,
    name: AnyName = None,
    since: Annotated[str, typer.Option(metavar="TIME", help="As in 12h, 1d or 2030-01-31.")] = "1d",
    as_json: Json = False,
) -> None:
    """Show what happened while you were away. Calls no model."""
    from orchestrator.cli.show.spending_and_digest import show_digest

    output(torpor_of(context).digest(since=since, creature=name), as_json, show_digest)


@commands.command()
def recall(
    context: typer.Context,
    name: Name,
    query: Annotated[list[str], typer.Argument(help="Any words.")],
    limit: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="How many hits.")] = 10,
    as_json: Json = False,
    full: Annotated[bool, typer.Option("--full", help="Show each hit whole.")] = False,
) -> None:
    """Search a creature's journal, pages and memory, retired entries too."""
    from orchestrator.cli.show.memory import show_hits

    hits = creature_of(context, name).memory.recall(" ".join(query), limit=limit, full=full)
    output(hits, as_json, show_hits)
